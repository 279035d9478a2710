#pragma once

#include "data/dataset.h"

namespace imgnet {

// Whether the training images' classes depend on left and right, as with digits, letters or arrows: their
// nearest neighbours name their class clearly less often once they are mirrored.
bool mirroring_misleads(const Dataset& decoded);

// Whether quarter turns make images as good as the originals, as for shapes, cells or aerial photos: turned,
// an image finds as close a neighbour, and one of its own class as often.
bool has_no_upright(const Dataset& decoded);

}  // namespace imgnet
