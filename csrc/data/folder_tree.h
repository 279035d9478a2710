#pragma once

#include "data/manifest.h"
#include "data/walk.h"

namespace imgnet {

// Where an image lies, once the folders that only wrap others, and its split's, are set aside.
struct Place {
  std::string path;
  std::vector<std::string> folders;  // the outermost first
  size_t wrappers = 0;               // how many lay between the split and those
  std::string wrapper = {};          // the innermost of them
};

// The images of one split folder, or of a data set that has none.
struct Part {
  std::string folder;
  Split split;
  std::vector<Place> places;
};

struct FolderTree {
  std::vector<Part> parts;  // training first
  std::vector<std::string> notes;
  // Where the tree could be read in several ways: for each other one, the folders that it must do without.
  std::vector<std::vector<std::string>> other_ways;
};

FolderTree find_parts(const FoundFiles& found, const std::vector<std::string>& known_classes);

}  // namespace imgnet
