#include "models/backbone.h"

namespace imgnet {

void Backbone::begin_stage(StageInfo info) {
  stages_.emplace_back();
  infos_.push_back(info);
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

at::Tensor Backbone::through(const at::Tensor& images, size_t stages, bool pooled) const {
  const bool predicting = !at::GradMode::is_enabled() && !is_training();
  const size_t fixed = predicting ? stages : images.requires_grad() ? 0 : std::min(frozen_, stages);
  const auto run = [&](const at::Tensor& x, size_t begin, size_t end) {
    const at::Tensor map = run_stages(x, begin, end);
    return pooled && begin < end && end == stages ? pool_(map) : map;
  };
  const auto fixed_part = [&](const at::Tensor& few) { return run(few, 0, fixed); };
  return run(fixed == 0 ? images : in_cache_sized_groups(images, fixed_part), fixed, stages);
}

std::vector<at::Tensor> Backbone::maps_from(size_t stage, const at::Tensor& images) const {
  std::vector<at::Tensor> maps{through(images, stage + 1)};
  while (++stage < stages_.size()) maps.push_back(run_stages(maps.back(), stage, stage + 1));
  return maps;
}

std::pair<at::Tensor, at::Tensor> Backbone::trace(const at::Tensor& images) {
  at::Tensor map;
  {
    const at::NoGradGuard no_grad;
    map = through(images, stages_.size());
  }
  return {head()->project(pool_(map.requires_grad_())), map};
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
