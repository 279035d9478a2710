#pragma once

#include <ATen/core/Tensor.h>

#include <span>

#include "image/box.h"
#include "models/model.h"

namespace imgnet {

// What is less likely than this is never reported.
inline constexpr float least_object_score = 0.001F;

// Of two boxes of one class that overlap by more than this IoU, the less sure is dropped.
inline constexpr float most_overlap = 0.55F;

// A detector's row of outputs is a list of these, the surest first. Unused ones are all zero.
struct FoundObject {
  Box box;
  float score, label;
};

// Non-maximum suppression, class by class, of every cell's box under every class. Returns a row for each
// image.
at::Tensor suppress_overlaps(const Outputs& cells, int64_t max_objects,
                             double least_score = least_object_score);

// Those of one image that score above the threshold. The rows must be contiguous, and on the CPU.
std::span<const FoundObject> objects_in(const at::Tensor& rows, int64_t image, double threshold = 0);

}  // namespace imgnet
