#pragma once

#include "data/manifest.h"
#include "data/walk.h"

namespace imgnet {

// The readings in which folders or file names give the classes: one where the layout is plain or an option
// settles it, and otherwise each that could be meant.
std::vector<Manifest> read_layout(const FoundFiles& found, const ReadingOptions& options);

}  // namespace imgnet
