#pragma once

#include "data/manifest.h"
#include "data/walk.h"

namespace imgnet {

// The readings in which tables give the labels: one for each column that could hold them. Tables that name no
// images are passed over if another serves. `classes` are those that the folders give, if any.
std::vector<Manifest> read_tables(const FoundFiles& found, const ReadingOptions& options,
                                  const std::vector<std::string>& classes);

// Those of the files found that may be such tables.
std::vector<fs::path> likely_tables(const FoundFiles& found);

}  // namespace imgnet
