#pragma once

#include "base/options.h"
#include "models/backbone.h"
#include "models/map_cache.h"
#include "models/pyramid.h"

namespace imgnet {

// Finds any number of objects in one pass. A convolutional trunk gives a pyramid its three maps. If there is
// a second trunk, it is the backbone, and three of its stages join the middle map; the first is then its
// frozen partner. The rows are lists of FoundObject.
class MultiObjectDetector : public Model {
 public:
  // `semantic` may be null.
  MultiObjectDetector(std::shared_ptr<Backbone> convolutional, std::string convolutional_weights,
                      std::shared_ptr<Backbone> semantic, int64_t classes, const Options& options);

  at::Tensor forward(const at::Tensor& images) override;
  Outputs training_outputs(const at::Tensor& images, const std::vector<at::Tensor>& extras) override;
  at::Tensor features(const at::Tensor& images) override;
  std::vector<FeatureSource> feature_sources() override;

  void adapt_to(const at::Tensor& images) override;
  void reseed(uint64_t seed) override { pyramid_->reseed(seed); }
  void cache_frozen_maps(int64_t bytes, bool rounded) override;
  bool may_change(const std::string& name) const override;
  CpuKernels cpu_kernels() const override { return semantic_ ? semantic_->cpu_kernels() : CpuKernels::any; }
  void initialize(const std::string& scheme, uint64_t seed) override;
  void freeze(int64_t stages) override { backbone().freeze(stages); }
  NamedTensors starting_state(NamedTensors source) const override;

 private:
  Backbone& backbone() const { return semantic_ ? *semantic_ : *convolutional_; }
  bool is_frozen() const;
  std::vector<at::Tensor> compute_maps(const at::Tensor& images) const;
  std::vector<at::Tensor> maps_of(const at::Tensor& images);

  std::shared_ptr<Backbone> convolutional_, semantic_;
  std::string convolutional_weights_;
  std::array<size_t, 4> stages_{};  // the last ones of stride 4, 8, 16 and 32
  std::shared_ptr<Pyramid> pyramid_;
  std::optional<MapCache> cache_;
  at::ScalarType cached_type_ = at::kFloat;
  int64_t max_objects_;
};

}  // namespace imgnet
