#pragma once

#include <ATen/core/Tensor.h>

#include "kernels/simd/table.h"

namespace imgnet::kernels {

// The backward pass of any convolution, as products of its patches, which never leave the cache. It returns
// the filters' gradient. A patch's values, like the filters, must suit dense_kernels_for as outputs.
at::Tensor backward_by_patches(const simd::Table& table, simd::ConvBackward conv, const at::Tensor& weight,
                               int64_t images);

}  // namespace imgnet::kernels
