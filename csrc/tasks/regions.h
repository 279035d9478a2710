#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>

namespace imgnet {

// What a detector's reader is shown in training, as rows of a box and an angle: first each image's own box, a
// little off as a found one would be; then, for the first quarter of the images, a place outside it.
// `indices` name the images, for the random draws.
at::Tensor draw_regions(const at::Tensor& boxes, const at::Tensor& indices, uint64_t seed, int64_t epoch);

}  // namespace imgnet
