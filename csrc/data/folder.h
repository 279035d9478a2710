#pragma once

#include "base/options.h"
#include "data/dataset.h"

namespace imgnet {

// Finds the images under `folder`, with their classes and splits: from the layout or, where that gives none
// or the labels option asks, from CSV files. The classes are the training split's, or `known_classes` if
// there are any.
Dataset open_folder(const fs::path& folder, const Options& options,
                    const std::vector<std::string>& known_classes = {});

}  // namespace imgnet
