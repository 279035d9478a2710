#pragma once

#include <ATen/core/Tensor.h>

#include <string_view>

namespace imgnet {

// The orientation, 1 to 8, in an EXIF block that starts at its TIFF header or, if that has none, in XMP.
// Anything odd counts as 1.
int stated_orientation(std::string_view exif, std::string_view xmp);

constexpr bool swaps_axes(int orientation) { return orientation >= 5; }

// Turns height x width x channels pixels upright.
at::Tensor make_upright(at::Tensor pixels, int orientation);

}  // namespace imgnet
