#pragma once

#include <ATen/core/Tensor.h>

#include "image/shape.h"

namespace imgnet {

// These take pixels whose last axes are height, width and channels.

// From uint16, or float, to uint8. Floats outside 0 to 1 are an error without a range, and uint8 passes
// through.
at::Tensor to_bytes(const at::Tensor& pixels, PixelRange range);

// Composites grey-alpha or RGBA on white; other pixels pass through.
at::Tensor flatten_alpha(const at::Tensor& pixels);

// Stretches the first `height` x `width` pixels of an image, which may end within a pixel, to those sides.
at::Tensor stretch_part(const at::Tensor& pixels, double height, double width, ImageShape sides);

// Stretches one image, or a batch, to `shape` with antialiasing.
at::Tensor fit_pixels(const at::Tensor& pixels, ImageShape shape);

}  // namespace imgnet
