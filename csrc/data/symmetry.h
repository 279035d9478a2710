#pragma once

#include "data/dataset.h"

namespace imgnet {

// Whether the training images' classes depend on left and right, as with digits, letters or arrows: their
// nearest neighbours name their class clearly less often once they are mirrored.
bool mirroring_misleads(const Dataset& decoded);

}  // namespace imgnet
