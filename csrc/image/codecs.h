#pragma once

#include <ATen/core/Tensor.h>

#include <optional>
#include <string_view>

#include "image/shape.h"

namespace imgnet {

inline constexpr int64_t max_image_pixels = 256'000'000;

// Pixels as the file stores them: uint8, uint16 or float, height x width x channels.
struct StoredImage {
  at::Tensor pixels;
  int orientation = 1;
  ImageShape full = {};   // before any reduction; empty if there was none
  int64_t reduction = 1;  // the last row and column may stand for fewer pixels
};

// With `at_least`, decodes at the smallest scale that covers it once upright.
StoredImage decode_jpeg(std::string_view bytes, std::optional<ImageShape> at_least);
StoredImage decode_png(std::string_view bytes);

// Throws for an image too large to decode.
void check_pixel_count(int64_t height, int64_t width);

}  // namespace imgnet
