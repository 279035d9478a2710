#pragma once

#include "base/options.h"
#include "image/shape.h"
#include "models/backbone.h"

namespace imgnet {

// A net that learns from scratch in few epochs, after airbench (Jordan, 2024): fixed filters that whiten
// small patches, then groups of 3 x 3 convolutions that start near the identity, and a global max-pool.
class FastNet : public Backbone {
 public:
  FastNet(ImageShape input, int64_t classes, const Options& options);

  at::Tensor features(const at::Tensor& images) override;
  at::Tensor predict(const at::Tensor& images) override;
  std::string views() const override { return views_; }
  CpuKernels cpu_kernels() const override { return CpuKernels::bf16; }
  void adapt_to(const at::Tensor& images) override;
  void initialize(const std::string& scheme, uint64_t seed) override;

 private:
  void add_group(const std::string& name, int64_t inputs, int64_t width, int64_t depth);

  std::shared_ptr<Layer> whitening_;
  std::vector<ConvUnit> chain_;  // all the groups' units, unless residuals join them
  std::string views_;
};

}  // namespace imgnet
