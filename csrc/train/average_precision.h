#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "image/box.h"

namespace imgnet {

// Of one class.
struct ScoredBox {
  int64_t image;
  Box box;
  float score = 0;
};

// COCO's average precision for one class, at an IoU of 0.5, 0.55 and so on to 0.95. `truths` must not be
// empty.
std::array<double, 10> average_precisions(std::vector<ScoredBox> found, const std::vector<ScoredBox>& truths);

}  // namespace imgnet
