#include "models/backbone.h"

namespace imgnet {

void Backbone::begin_stage(StageInfo info) {
  stages_.emplace_back();
  infos_.push_back(info);
}

void Backbone::set_pool(Block pool, int64_t own_width) {
  pool_ = std::move(pool);
  pool_width_ = own_width;
}

ConvUnit Backbone::add_unit(const std::string& conv_name, const std::string& norm_name, UnitShape shape) {
  shape.spec.padding = shape.kernel / 2;
  const auto conv = add_part(
      conv_name, Layer::filters(shape.spec.depthwise ? 1 : shape.inputs, shape.outputs, shape.kernel));
  return {conv, add_part(norm_name, std::make_shared<BatchNorm>(shape.outputs)), shape.spec,
          shape.activation};
}

at::Tensor Backbone::run_stages(at::Tensor x, size_t begin, size_t end) const {
  for (size_t stage = begin; stage < end; ++stage) {
    for (const Block& block : stages_[stage].blocks) x = block(x);
  }
  return x;
}

std::vector<at::Tensor> Backbone::read_stages(const at::Tensor& images, const Reader& read) const {
  const size_t stages = stages_.size();
  const bool predicting = !at::GradMode::is_enabled() && !is_training();
  const size_t fixed = predicting ? stages : images.requires_grad() ? 0 : frozen_;
  // Takes what has been read and then the input of `begin`; leaves the like for `end`.
  const auto run = [&](std::vector<at::Tensor> results, size_t begin, size_t end) {
    if (begin == end) return results;
    at::Tensor x = std::move(results.back());
    results.pop_back();
    for (size_t stage = begin; stage < end; ++stage) {
      x = run_stages(std::move(x), stage, stage + 1);
      if (at::Tensor wanted = read(stage, x); wanted.defined()) results.push_back(std::move(wanted));
    }
    if (end < stages) results.push_back(x);
    return results;
  };
  const auto fixed_part = [&](const at::Tensor& few) { return run({few}, 0, fixed); };
  return run(fixed == 0 ? std::vector{images} : in_cache_sized_groups(images, fixed_part), fixed, stages);
}

at::Tensor Backbone::summarize(size_t stage, const Tap& tapped) const {
  std::vector<at::Tensor> parts{tapped.map.mean({2, 3})};
  if (tapped.token.defined()) parts.push_back(tapped.token);
  if (stage + 1 == stages_.size() && pool_width_ > 0) parts.push_back(pool_(tapped.map));
  return at::cat(parts, 1);
}

at::Tensor Backbone::features(const at::Tensor& images) {
  const auto read = [&](size_t stage, const at::Tensor& output) {
    if (head() != nullptr) return stage + 1 == stages_.size() ? pool_(output) : at::Tensor();
    return stage < first_read_stage() ? at::Tensor() : summarize(stage, tap(output, images));
  };
  const std::vector<at::Tensor> parts = read_stages(images, read);
  return parts.size() == 1 ? parts.front() : at::cat(parts, 1);
}

std::vector<int64_t> Backbone::feature_widths() const {
  if (head() != nullptr) return Network::feature_widths();
  std::vector<int64_t> widths;
  for (size_t stage = first_read_stage(); stage < infos_.size(); ++stage)
    widths.insert(widths.end(), {infos_[stage].width, infos_[stage].token_width});
  widths.push_back(pool_width_);
  std::erase(widths, 0);
  return widths;
}

std::vector<at::Tensor> Backbone::maps_from(size_t first, const at::Tensor& images) const {
  return read_stages(images, [&](size_t stage, const at::Tensor& output) {
    return stage < first ? at::Tensor() : tap(output, images).map;
  });
}

std::pair<at::Tensor, at::Tensor> Backbone::trace(const at::Tensor& images) {
  const size_t last = stages_.size() - 1;
  std::vector<at::Tensor> parts;
  Tap tapped;
  {
    const at::NoGradGuard no_grad;
    parts = read_stages(images, [&](size_t stage, const at::Tensor& output) {
      if (stage == last) return output;
      return stage < first_read_stage() ? at::Tensor() : summarize(stage, tap(output, images));
    });
    tapped = tap(parts.back(), images);
  }
  tapped.map = tapped.map.detach().requires_grad_();
  if (head() != nullptr) return {head()->project(pool_(tapped.map)), tapped.map};
  parts.back() = summarize(last, tapped);
  return {at::cat(parts, 1), tapped.map};
}

void Backbone::freeze(int64_t stages) {
  frozen_ = std::min<size_t>(stages, stages_.size());
  for (size_t stage = 0; stage < frozen_; ++stage) {
    for (const auto& part : stages_[stage].parts) {
      for (const at::Tensor& parameter : part->parameters()) parameter.set_requires_grad(false);
      if (auto* const norm = part->as<BatchNorm>()) norm->keeps_statistics = true;
    }
  }
}

}  // namespace imgnet
