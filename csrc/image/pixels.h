#pragma once

#include <ATen/core/Tensor.h>

#include "image/shape.h"

namespace imgnet {

// Both take uint8 pixels whose last axes are height, width and channels.

// Composites grey-alpha or RGBA on white; other pixels pass through.
at::Tensor flatten_alpha(const at::Tensor& pixels);

// Stretches one image, or a batch, to `shape` with antialiasing.
at::Tensor fit_pixels(const at::Tensor& pixels, ImageShape shape);

}  // namespace imgnet
