#pragma once

#include "image/shape.h"
#include "kernels/conv_pool_relu.h"
#include "models/network.h"

namespace imgnet {

// The classic Dogs vs Cats net: two strided convolutions, each with a max-pool and a ReLU, then three linear
// layers and a log-softmax.
class ConvNet : public Network {
 public:
  ConvNet(ImageShape input, int64_t classes);

  at::Tensor forward(const at::Tensor& images) override;
  at::Tensor features(const at::Tensor& images) override;
  CpuKernels cpu_kernels() const override { return CpuKernels::fp32; }

  // How many values the convolutions make of one image. Too small an image is an error.
  static int64_t get_output_shape(ImageShape input);

 private:
  std::shared_ptr<Layer> conv1_, conv2_, fc1_, fc2_;
  kernels::FilterMemo packed1_, packed2_;
};

}  // namespace imgnet
