#pragma once

#include <ATen/core/Tensor.h>

namespace imgnet::kernels {

// One step of Muon (Jordan and others, 2024) for a convolution's filters: the Nesterov momentum
// is made nearly orthogonal, so that every direction learns at one pace. The filters move by `rate`, a
// scalar tensor, times their norm, and keep that norm.
void muon_step(const at::Tensor& weight, const at::Tensor& gradient, const at::Tensor& momentum,
               const at::Tensor& rate, double beta);

}  // namespace imgnet::kernels
