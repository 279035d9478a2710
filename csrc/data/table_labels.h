#pragma once

#include "base/options.h"
#include "data/walk.h"

namespace imgnet {

// The images found under `folder`, labelled by CSV files. Tables that name no images, or no labels, are
// passed over if another serves.
Dataset label_by_tables(const fs::path& folder, const FoundImages& found, std::vector<fs::path> tables,
                        const Options& options);

}  // namespace imgnet
