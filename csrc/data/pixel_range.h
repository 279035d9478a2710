#pragma once

#include "data/dataset.h"

namespace imgnet {

// The range that gives full contrast to training images of more than 8 bits. Empty for others, and where the
// type's own range does about as well.
PixelRange find_pixel_range(const Dataset& found, const FallbackDecoder& fallback);

}  // namespace imgnet
