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

// As the fields channels, height and width. Values that no option could have are an error.
Json shape_to_json(ImageShape shape);
ImageShape shape_from_json(const Json& json);

}  // namespace imgnet
