#pragma once

#include <vector>

#include "base/files.h"
#include "data/dataset.h"

namespace imgnet {

struct FoundFiles {
  fs::path root;                    // absolute
  std::vector<std::string> images;  // relative to it, sorted
  std::vector<std::string> labels;  // likewise: the files of a kind that could hold labels
  std::vector<Skipped> skipped;
  std::vector<std::string> notes;  // of what was left out
};

// The one walk of a folder. It leaves out hidden files, archivers' litter, imgnet's own runs, and what
// matches one of the globs in `exclude`: a name, or the end of a path.
FoundFiles find_files(const fs::path& folder, const std::vector<std::string>& exclude = {});

// In lower case, with its dot.
std::string extension_of(const std::string& path);

}  // namespace imgnet
