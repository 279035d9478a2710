#pragma once

#include <ATen/ATen.h>

#include "kernels/simd/layers.h"

namespace imgnet::kernels {

using simd::Activation;

inline at::Tensor activate(const at::Tensor& input, Activation activation) {
  if (activation == Activation::none) return input;
  return activation == Activation::relu ? at::relu(input) : at::hardswish(input);
}

}  // namespace imgnet::kernels
