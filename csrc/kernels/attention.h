#pragma once

#include <ATen/core/Tensor.h>

namespace imgnet::kernels {

// Scaled dot-product attention, from images x tokens x (queries, keys and values) to images x tokens x width,
// in the precision that the thread allows.
at::Tensor attention(const at::Tensor& qkv, int64_t heads);

}  // namespace imgnet::kernels
