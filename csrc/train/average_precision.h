#pragma once

#include <ATen/core/Tensor.h>

#include <array>

namespace imgnet {

// COCO's mean average precision at overlaps of 0.5, 0.55 and so on to 0.95, over the classes present. Each
// image's one box counts as a detection of every class, with that class's probability. `probabilities` lacks
// the class for nothing, and `overlaps` are those of the found boxes with the true ones.
std::array<double, 10> mean_average_precisions(const at::Tensor& probabilities, const at::Tensor& overlaps,
                                               const at::Tensor& targets);

}  // namespace imgnet
