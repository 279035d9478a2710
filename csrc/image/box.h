#pragma once

#include <array>

namespace imgnet {

// Left, top, right and bottom, as shares of the upright image's width and height. All zero for no box.
using Box = std::array<float, 4>;

inline bool is_empty(const Box& box) { return box[2] <= box[0] || box[3] <= box[1]; }

}  // namespace imgnet
