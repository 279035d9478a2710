#pragma once

#include "kernels/conv_spec.h"

namespace imgnet::kernels {

// convolve_with_aten's result and gradients, from the CPU kernels where there are any.
at::Tensor convolve(const at::Tensor& input, const at::Tensor& weight, const ConvSpec& spec);

}  // namespace imgnet::kernels
