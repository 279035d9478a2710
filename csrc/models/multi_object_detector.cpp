#include "models/multi_object_detector.h"

#include <ATen/ATen.h>

#include "models/precision.h"
#include "models/suppression.h"

namespace imgnet {
namespace {

constexpr int64_t middle_stride = 16;

// A third of the way through, two thirds, and the last: the early ones know where, and the late ones what.
std::array<size_t, 3> stages_read(const Backbone& semantic) {
  const size_t count = semantic.stages().size();
  return {count / 3 - 1, 2 * count / 3 - 1, count - 1};
}

// Each cell takes on the channels of the four finer cells within it, which say just where an edge lies.
at::Tensor with_finer(const at::Tensor& maps, const at::Tensor& finer) {
  const at::Tensor even = finer.size(2) % 2 + finer.size(3) % 2 > 0
                              ? at::constant_pad_nd(finer, {0, finer.size(3) % 2, 0, finer.size(2) % 2})
                              : finer;
  const at::Tensor rows =
      even.permute({0, 2, 3, 1}).reshape({maps.size(0), maps.size(2), 2, maps.size(3), -1});
  return at::cat({maps.permute({0, 2, 3, 1}), rows.select(2, 0), rows.select(2, 1)}, 3).permute({0, 3, 1, 2});
}

// What `source` has for the net, which may lack its later layers, goes under the prefix.
void take_trunk(NamedTensors& tensors, const std::string& prefix, const Backbone& net,
                const NamedTensors& source) {
  const NamedTensors adapted = net.starting_state(source);
  for (const auto& [name, own] : net.state()) {
    tensors.erase(prefix + name);
    if (adapted.contains(name)) tensors[prefix + name] = adapted.at(name);
  }
}

}  // namespace

MultiObjectDetector::MultiObjectDetector(std::shared_ptr<Backbone> convolutional,
                                         std::string convolutional_weights,
                                         std::shared_ptr<Backbone> semantic, int64_t classes,
                                         const Options& options)
    : convolutional_(add(semantic ? "partner" : "backbone", std::move(convolutional))),
      semantic_(std::move(semantic)),
      convolutional_weights_(std::move(convolutional_weights)),
      max_objects_(options.integer("max_objects")) {
  std::array<int64_t, 4> widths{};
  for (size_t stage = 0; const StageInfo& info : convolutional_->stages()) {
    for (size_t level = 0; level < widths.size(); ++level) {
      if (info.stride == 4 << level) std::tie(stages_[level], widths[level]) = std::pair(stage, info.width);
    }
    ++stage;
  }
  if (semantic_) {
    add("backbone", semantic_);
    convolutional_->freeze(INT64_MAX);
    for (const size_t stage : stages_read(*semantic_)) widths[2] += semantic_->stages()[stage].width;
  }
  // Frozen maps are few for their width, and are soon learnt by heart.
  const double dropout = semantic_ ? 0.2 : 0;
  pyramid_ =
      add("pyramid", std::make_shared<Pyramid>(std::array{4 * widths[0] + widths[1], widths[2], widths[3]},
                                               options.integer("pyramid_width"), classes, dropout));
}

bool MultiObjectDetector::is_frozen() const {
  return std::ranges::none_of(backbone().parameters(), &at::Tensor::requires_grad);
}

std::vector<at::Tensor> MultiObjectDetector::compute_maps(const at::Tensor& images) const {
  const std::vector<at::Tensor> all = convolutional_->maps_from(stages_[0], images);
  const auto level = [&](int number) { return all[stages_[number] - stages_[0]]; };
  std::vector<at::Tensor> maps{with_finer(level(1), level(0)), level(2), level(3)};
  if (!semantic_) return maps;

  // It sees the image at the size where its cells are those of the middle map.
  const auto side = [&](int axis) {
    return at::divup(images.size(axis), middle_stride) * semantic_->stages().back().stride;
  };
  const std::array<size_t, 3> read = stages_read(*semantic_);
  // Plane by plane, since for three channels ATen's rounding depends on the thread that calls it.
  const at::Tensor planes = at::upsample_bilinear2d(images.flatten(0, 1).unsqueeze(1).contiguous(),
                                                    {side(2), side(3)}, /*align_corners=*/false);
  const std::vector<at::Tensor> deep =
      semantic_->maps_from(read[0], planes.reshape({images.size(0), -1, side(2), side(3)}));
  std::vector<at::Tensor> parts{maps[1].permute({0, 2, 3, 1})};
  for (const size_t stage : read) parts.push_back(deep[stage - read[0]].permute({0, 2, 3, 1}));
  maps[1] = at::cat(parts, 3).permute({0, 3, 1, 2});
  return maps;
}

std::vector<at::Tensor> MultiObjectDetector::maps_of(const at::Tensor& images) {
  if (!cache_) return compute_maps(images);
  return cache_->maps_of(images, [&](const at::Tensor& image) {
    const at::NoGradGuard no_grad;
    std::vector<at::Tensor> maps = compute_maps(image);
    for (at::Tensor& map : maps) map = map.to(cached_type_, /*non_blocking=*/false, /*copy=*/true);
    return maps;
  });
}

void MultiObjectDetector::cache_frozen_maps(int64_t bytes, bool rounded) {
  if (is_frozen()) cache_.emplace(bytes);
  cached_type_ = rounded ? at::kHalf : at::kFloat;
}

Outputs MultiObjectDetector::training_outputs(const at::Tensor& images,
                                              const std::vector<at::Tensor>& /*extras*/) {
  return pyramid_->cells_of(maps_of(images));
}

at::Tensor MultiObjectDetector::forward(const at::Tensor& images) {
  std::vector<at::Tensor> maps = maps_of(images);
  for (at::Tensor& map : maps) map = map.to(at::kFloat);
  const ScopedPrecision exactly(*this, images.device(), Precision::fp32);
  return suppress_overlaps(pyramid_->cells_of(maps), max_objects_);
}

at::Tensor MultiObjectDetector::features(const at::Tensor& images) { return maps_of(images)[1].mean({2, 3}); }

std::vector<FeatureSource> MultiObjectDetector::feature_sources() {
  std::vector<FeatureSource> sources{{convolutional_, convolutional_weights_}};
  if (semantic_) sources.push_back({semantic_});
  return sources;
}

void MultiObjectDetector::adapt_to(const at::Tensor& images) {
  const at::NoGradGuard no_grad;
  eval();
  pyramid_->adapt_to(compute_maps(images.slice(0, 0, 8))[1]);
}

bool MultiObjectDetector::may_change(const std::string& name) const {
  return !semantic_ || name.starts_with("pyramid.");
}

void MultiObjectDetector::initialize(const std::string& scheme, uint64_t seed) {
  if (semantic_) semantic_->initialize(scheme, seed);
  Model::initialize(scheme, seed);
  pyramid_->expect_few_objects();
}

NamedTensors MultiObjectDetector::starting_state(NamedTensors source) const {
  NamedTensors tensors = state();
  const NamedTensors earlier = tensors_under(source, "backbone.");
  take_trunk(tensors, "backbone.", backbone(), earlier.empty() ? source : earlier);
  if (const NamedTensors partner = tensors_under(source, partner_prefix); semantic_ && !partner.empty())
    take_trunk(tensors, partner_prefix, *convolutional_, partner);
  // An earlier detector's pyramid serves, but for the layers that name the classes.
  for (const auto& [name, tensor] : source) {
    if (name.starts_with("pyramid.") && !name.starts_with("pyramid.cells")) tensors[name] = tensor;
  }
  return tensors;
}

}  // namespace imgnet
