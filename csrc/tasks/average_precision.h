#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "image/box.h"

namespace imgnet {

struct FoundBox {
  int64_t image;
  Box box;
  float score;
};

struct TrueBox {
  int64_t image;
  Box box;
  bool ignored;  // as COCO's crowds: it need not be found, and what lies within it is no false alarm
};

// COCO's average precision for one class, at an IoU of 0.5, 0.55 and so on to 0.95. Some truth must count.
std::array<double, 10> average_precisions(std::vector<FoundBox> found, const std::vector<TrueBox>& truths);

}  // namespace imgnet
