#pragma once

#include <ATen/core/Tensor.h>

#include "kernels/simd/table.h"

namespace imgnet::kernels {

// All that a convolution needs besides its square filters.
struct ConvSpec {
  int64_t stride = 1;
  int64_t padding = 0;
  bool depthwise = false;
  bool pool = false;        // a 2 x 2 max-pool follows
  int64_t end_padding = 0;  // more, below and to the right
};

// Throws if the input does not suit the filters.
simd::ConvShape conv_shape(const at::Tensor& input, at::IntArrayRef weight_sizes, const ConvSpec& spec);

// at::conv2d. Without gradients a GPU may not round to TF32, so that it predicts as a CPU does.
at::Tensor conv2d(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias, int64_t stride,
                  int64_t padding = 0, int64_t groups = 1);

// The definition, in ATen's operators.
at::Tensor convolve_with_aten(const at::Tensor& input, const at::Tensor& weight, const ConvSpec& spec);

// What the kernels read past an image's edge.
const float* zero_pixel();

}  // namespace imgnet::kernels
