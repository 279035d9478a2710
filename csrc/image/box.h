#pragma once

#include <algorithm>
#include <array>

namespace imgnet {

// Left, top, right and bottom, as shares of the upright image's width and height. All zero for no box.
using Box = std::array<float, 4>;

inline float area(const Box& box) { return (box[2] - box[0]) * (box[3] - box[1]); }

inline float shared_area(const Box& a, const Box& b) {
  const auto along = [&](int axis) {
    return std::max(0.F, std::min(a[axis + 2], b[axis + 2]) - std::max(a[axis], b[axis]));
  };
  return along(0) * along(1);
}

inline float iou(const Box& a, const Box& b) {
  const float shared = shared_area(a, b);
  return shared > 0 ? shared / (area(a) + area(b) - shared) : 0;
}

inline bool is_empty(const Box& box) { return box[2] <= box[0] || box[3] <= box[1]; }

}  // namespace imgnet
