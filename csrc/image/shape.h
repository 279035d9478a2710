#pragma once

#include <cstdint>

namespace imgnet {

struct ImageShape {
  int64_t channels = 3;
  int64_t height = 0;
  int64_t width = 0;

  int64_t values() const { return channels * height * width; }
  bool operator==(const ImageShape&) const = default;
};

}  // namespace imgnet
