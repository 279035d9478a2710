#pragma once

#include <optional>

#include "data/dataset.h"

// Choosing an image size from a few of the images.
namespace imgnet {

// The images' width over their height, as a geometric mean.
double typical_aspect_ratio(const Dataset& dataset, const FallbackDecoder& fallback);

// `side` x `side`, lengthened along one axis if most images are far from square.
ImageShape natural_shape(const Dataset& dataset, int64_t side, const FallbackDecoder& fallback);

// The median of the images' shorter sides. Sides over 256 may be understated.
int64_t typical_side(const Dataset& dataset, const FallbackDecoder& fallback);

// The images' own size, if they are in memory, or are files of one size of at most 256 x 256.
std::optional<ImageShape> common_small_shape(const Dataset& dataset, const FallbackDecoder& fallback);

}  // namespace imgnet
