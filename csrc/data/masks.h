#pragma once

#include "data/walk.h"

namespace imgnet {

// Removes the segmentation masks from the images, with a note. A mask is named after a photo, lies beside it
// or in a folder named for masks, and holds a few flat areas.
void leave_out_masks(FoundFiles& found, const FallbackDecoder& fallback);

}  // namespace imgnet
