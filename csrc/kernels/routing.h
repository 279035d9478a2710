#pragma once

#include <ATen/core/Tensor.h>

namespace imgnet::kernels {

inline constexpr int64_t primary_size = 8;
inline constexpr int64_t capsule_size = 16;
inline constexpr double least_square = 1e-12;  // keeps a zero vector's gradient finite

// Shortens the vectors along that axis to under 1.
at::Tensor squash(const at::Tensor& vectors, int64_t axis);

// Routing by agreement, from images x 8 x capsules, through classes x 16 x 8 x capsules, to images x classes
// x 16, not yet squashed. The gradient takes the couplings as given.
at::Tensor route(const at::Tensor& primary, const at::Tensor& transforms, int64_t rounds);

}  // namespace imgnet::kernels
