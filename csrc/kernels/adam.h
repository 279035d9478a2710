#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

namespace imgnet::kernels {

// Lists of equal length. Each entry's four tensors share a layout; `steps` are scalars, counted here.
struct AdamTensors {
  std::vector<at::Tensor> weights, gradients, momenta, variances, steps;
};

// One step of torch.optim's Adam or, if `decoupled`, AdamW. The rate is a scalar on their device.
void adam_step(const AdamTensors& tensors, const at::Tensor& rate, double beta1, double decay,
               bool decoupled);

}  // namespace imgnet::kernels
