#pragma once

#include <vector>

#include "base/options.h"
#include "image/shape.h"
#include "models/network.h"
#include "models/whitening.h"

namespace imgnet {

// Linear layers over the pixels, taken row by row with each pixel's channels together. Returns logits.
//
// It may begin with local layers, in which a unit sees one patch of the layer below: 4 x 4 whitened pixels,
// then 2 x 2 patches. Each patch has weights of its own, so these are no convolutions.
class Mlp : public Network {
 public:
  Mlp(ImageShape input, int64_t classes, const Options& options);

  at::Tensor features(const at::Tensor& images) override;
  void adapt_to(const at::Tensor& images) override;
  void reseed(uint64_t seed) override { seed_ = seed; }
  bool repeats_exactly() const override { return dropout_ == 0; }
  CpuKernels cpu_kernels() const override { return local_.empty() ? CpuKernels::fp32 : CpuKernels::none; }

 private:
  struct Hidden {
    std::shared_ptr<Layer> layer;
    std::shared_ptr<BatchNorm> norm;  // or null
  };

  Hidden add_hidden(const std::string& name, int64_t inputs, int64_t outputs, bool batch_norm);
  at::Tensor local_layers(at::Tensor grid);
  at::Tensor dense_layer(const Hidden& hidden, const at::Tensor& rows) const;
  at::Tensor activate(const Hidden& hidden, at::Tensor sums) const;

  std::shared_ptr<Whitening> whitening_;
  std::vector<Hidden> local_, dense_;
  std::string activation_;
  double dropout_;
  uint64_t seed_ = 0;
};

}  // namespace imgnet
