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

// What a found box is, where it is not the place of a true one.
inline constexpr int64_t false_alarm = -1, excused = -2;

// The found boxes of one class, which must have the surest first, claim the true ones that they overlap most.
std::vector<int64_t> match_boxes(const std::vector<FoundBox>& found, const std::vector<TrueBox>& truths,
                                 double least_iou);

// From those matches, and how many true boxes count: at each of 101 levels of recall, the best precision
// there or beyond. Their mean is COCO's average precision.
std::array<double, 101> precision_curve(const std::vector<int64_t>& matches, int64_t wanted);

}  // namespace imgnet
