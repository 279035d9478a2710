#pragma once

#include "base/options.h"
#include "image/shape.h"
#include "models/layers.h"
#include "models/model.h"

namespace imgnet {

// The capsule net of Sabour, Frosst and Hinton (2017), without its decoder. A class's score is the logit of
// its capsule's length.
class CapsNet : public Model {
 public:
  CapsNet(ImageShape input, int64_t classes, const Options& options);

  at::Tensor forward(const at::Tensor& images) override;
  // Each class's capsule, before it is squashed.
  at::Tensor features(const at::Tensor& images) override;
  void initialize(const std::string& scheme, uint64_t seed) override;
  bool repeats_exactly() const override { return true; }
  CpuKernels cpu_kernels() const override { return CpuKernels::any; }

 private:
  at::Tensor primary_capsules(const at::Tensor& images) const;

  std::shared_ptr<Layer> conv_, primary_;
  at::Tensor transforms_;  // classes x 16 x 8 x primary capsules
  int64_t routing_;
};

}  // namespace imgnet
