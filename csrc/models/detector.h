#pragma once

#include "base/options.h"
#include "models/backbone.h"
#include "models/familiarity.h"
#include "models/single_object_detector.h"

namespace imgnet {

// Two backbones. The locator sees the image at half its size, and each cell of its last map but one
// proposes a box; the reader sees the box's contents at the image's full detail. The reader is of the
// locator's kind, or else a transformer, whose weights come as a partner's.
class Detector : public SingleObjectDetector {
 public:
  // The transformer may be null, with no weights.
  Detector(ImageShape input, int64_t classes, const Options& options, const BackboneMaker& make_backbone,
           std::shared_ptr<Backbone> transformer, std::string transformer_weights);

  at::Tensor predict(const at::Tensor& images) override { return find(images, mirrored_); }
  std::string views() const override { return mirrored_ ? "mirrored" : "single"; }
  void initialize(const std::string& scheme, uint64_t seed) override;
  void freeze(int64_t stages) override;
  CpuKernels cpu_kernels() const override { return locator_->cpu_kernels(); }
  std::vector<FeatureSource> feature_sources() override;
  NamedTensors starting_state(NamedTensors source) const override;

  at::Tensor features(const at::Tensor& crops) override;
  at::Tensor embed(const at::Tensor& images) override { return features(images); }
  Familiarity* familiarity() const override { return familiarity_.get(); }

 private:
  Outputs locate(const at::Tensor& images) override;
  Reading read(const at::Tensor& crops, int64_t images) override;
  // Of the trunk, counted back from its last stage, which is 0.
  size_t stage(size_t back) const { return locator_->stages().size() - 1 - back; }
  int64_t width(size_t back) const { return locator_->stages()[stage(back)].width; }
  ConvUnit add_unit(const std::string& name, int64_t inputs, int64_t kernel, kernels::Activation activation);

  bool has_transformer() const { return !transformer_weights_.empty(); }
  std::string reader_prefix() const { return has_transformer() ? partner_prefix : "reader."; }

  std::string transformer_weights_;
  std::shared_ptr<Backbone> locator_, reader_;
  // Or null. Tuning makes the reader forget other things, so that a cat looks as familiar to it as a backlit
  // hand.
  std::shared_ptr<Backbone> judge_;
  ConvUnit from_fine_, from_coarse_, first_, second_;
  std::shared_ptr<Layer> cells_;
  std::shared_ptr<Familiarity> familiarity_;
  bool mirrored_;
};

}  // namespace imgnet
