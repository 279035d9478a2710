#pragma once

#include <compare>
#include <cstdint>

#include "base/json.h"

namespace imgnet {

struct ImageShape {
  int64_t channels = 3;
  int64_t height = 0;
  int64_t width = 0;

  int64_t values() const { return channels * height * width; }
  auto operator<=>(const ImageShape&) const = default;
};

// The values that become black and white, in images of more than 8 bits. If empty, their type's whole range.
struct PixelRange {
  double low = 0, high = 0;

  bool empty() const { return high <= low; }
  auto operator<=>(const PixelRange&) const = default;
};

// What pictures are decoded to.
struct PixelFormat {
  ImageShape shape;
  PixelRange range = {};
  bool coarse_jpeg = false;  // as the option

  auto operator<=>(const PixelFormat&) const = default;
};

// As the fields channels, height, width and, where they are set, range and coarse_jpeg. Values that no option
// could have are an error.
Json format_to_json(const PixelFormat& format);
PixelFormat format_from_json(const Json& json);

}  // namespace imgnet
