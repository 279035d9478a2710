#pragma once

#include <ATen/core/Tensor.h>

namespace imgnet::kernels {

// Slopes that give the usual activations.
inline constexpr double no_activation = 1;
inline constexpr double relu = 0;

// leaky_relu(linear(input, weight, bias), slope) for a batch of rows and a slope from 0 to 1.
at::Tensor linear(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias, double slope);

// left x right, without gradients. MKL's fp32 product reaches half of this pace on some of AMD's CPUs.
at::Tensor matrix_product(const at::Tensor& left, const at::Tensor& right);
// The dot product of each row of `left` with each of `right`, likewise.
inline at::Tensor row_products(const at::Tensor& left, const at::Tensor& right) {
  return matrix_product(left, right.t());
}

}  // namespace imgnet::kernels
