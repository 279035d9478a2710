#pragma once

#include <vector>

#include "base/files.h"
#include "data/dataset.h"

namespace imgnet {

struct FoundImages {
  std::vector<std::string> files;   // relative to the folder, sorted
  std::vector<std::string> tables;  // likewise: CSV files
  std::vector<Skipped> skipped;
};

// Every image under `folder`, leaving out hidden files, archivers' litter and imgnet's own runs.
FoundImages find_images(const fs::path& folder);

}  // namespace imgnet
