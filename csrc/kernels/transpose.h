#pragma once

#include <ATen/core/Tensor.h>

#include "kernels/simd/table.h"

namespace imgnet::kernels {

// A contiguous copy of float CPU values whose first and last axes change places. ATen's copy, which moves one
// value at a time, would be felt in every step.
at::Tensor swap_outer_axes(const simd::Table& table, const at::Tensor& values);

}  // namespace imgnet::kernels
