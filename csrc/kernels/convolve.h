#pragma once

#include "kernels/packed_conv.h"

namespace imgnet::kernels {

// convolve_with_aten's result and gradients, from the CPU kernels where there are any.
at::Tensor convolve(const at::Tensor& input, const at::Tensor& weight, const ConvSpec& spec);

struct MeasuredOutput {
  at::Tensor output;
  at::Tensor moments;  // 2 x filters: the means of the output and of its squares
};

// A convolution between two BatchNorms, which then make no pass of their own: it applies the first's scale,
// bias and activation, if given, as it reads each image, and measures its output for the second. All of it
// has gradients. `choice` must be Winograd's method.
MeasuredOutput convolve_between_norms(const at::Tensor& input, const Epilogue& prologue,
                                      const at::Tensor& weight, const ConvSpec& spec,
                                      PackedConv::Choice choice);

}  // namespace imgnet::kernels
