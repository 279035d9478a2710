#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

namespace imgnet::kernels {

// Lists of equal length. Each entry's four tensors share a layout; `steps` are scalars, counted here.
struct AdamTensors {
  std::vector<at::Tensor> weights, gradients, momenta, variances, steps;
};

// One step of torch.optim's Adam or, if `decoupled`, AdamW.
void adam_step(const AdamTensors& tensors, double rate, double beta1, double decay, bool decoupled);

}  // namespace imgnet::kernels
