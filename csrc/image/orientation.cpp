#include "image/orientation.h"

#include <ATen/ATen.h>

namespace imgnet {
namespace {

std::optional<uint64_t> exif_orientation(std::string_view exif) {
  const bool big_endian = exif.starts_with("MM");
  if (!big_endian && !exif.starts_with("II")) return {};
  const auto number = [&](uint64_t offset, uint64_t size) {
    uint64_t value = 0;
    for (uint64_t i = 0; i < size && offset + size <= exif.size(); ++i) {
      value = value << 8 | static_cast<uint8_t>(exif[offset + (big_endian ? i : size - 1 - i)]);
    }
    return value;
  };
  constexpr uint64_t orientation_tag = 0x0112;
  constexpr uint64_t long_type = 4;
  constexpr uint64_t entry_size = 12;
  const uint64_t directory = number(4, 4);
  for (uint64_t i = 0; i < number(directory, 2); ++i) {
    const uint64_t entry = directory + 2 + i * entry_size;
    if (number(entry, 2) != orientation_tag) continue;
    return number(entry + 8, number(entry + 2, 2) == long_type ? 4 : 2);
  }
  return {};
}

// An attribute, or an element.
uint64_t xmp_orientation(std::string_view xmp) {
  for (const std::string_view start : {"tiff:Orientation=\"", "tiff:Orientation>"}) {
    const size_t found = xmp.find(start);
    if (found != std::string_view::npos && found + start.size() < xmp.size())
      return xmp[found + start.size()] - '0';
  }
  return 1;
}

}  // namespace

int stated_orientation(std::string_view exif, std::string_view xmp) {
  const uint64_t value = exif_orientation(exif).value_or(xmp_orientation(xmp));
  return value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
}

at::Tensor make_upright(at::Tensor pixels, int orientation) {
  if (swaps_axes(orientation)) pixels = pixels.transpose(0, 1);
  if (orientation == 2 || orientation == 6) pixels = pixels.flip({1});
  if (orientation == 3 || orientation == 7) pixels = pixels.flip({0, 1});
  if (orientation == 4 || orientation == 8) pixels = pixels.flip({0});
  return pixels;
}

}  // namespace imgnet
