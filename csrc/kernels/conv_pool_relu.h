#pragma once

#include <ATen/core/Tensor.h>

#include "kernels/memo.h"
#include "kernels/simd/table.h"

namespace imgnet::kernels {

// One layer's filters as prediction reads them, by the instruction set and the weight's version.
using FilterMemo = Memo<std::pair<const simd::Table*, int64_t>, at::Tensor>;

// relu(max_pool2d(conv2d(input, weight, bias, stride), 2)) for a square kernel and no padding, cut to its
// top-left `height` x `width` outputs. What is cut is never computed.
at::Tensor conv_pool_relu(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias,
                          int64_t stride, int64_t height, int64_t width, FilterMemo* memo = nullptr);

// How many outputs `inputs` pixels give along one axis, and how many pixels `outputs` read.
constexpr int64_t conv_pool_outputs(int64_t inputs, int64_t kernel, int64_t stride) {
  return inputs < kernel ? 0 : ((inputs - kernel) / stride + 1) / 2;
}
constexpr int64_t conv_pool_inputs(int64_t outputs, int64_t kernel, int64_t stride) {
  return (2 * outputs - 1) * stride + kernel;
}

}  // namespace imgnet::kernels
