#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/dataset.h"
#include "data/walk.h"

namespace imgnet {

// The images found under `folder`, with the classes and splits that their folders or names give them.
Dataset label_by_layout(const fs::path& folder, const FoundImages& found,
                        const std::vector<std::string>& known_classes);

extern const char* const layouts_understood;

// The split that a folder of that name holds, if any.
std::optional<Split> split_of_folder(const std::string& folder);

// That of the outermost split folder on a file's relative path.
std::optional<Split> split_of_file(const fs::path& relative);

// Those that have training images, sorted; with no training split, all.
std::vector<std::string> training_classes(const Dataset& dataset);

// Renumbers the labels to match `classes` by name, whatever the letter case. A stranger is an error.
void match_classes(Dataset& dataset, const std::vector<std::string>& classes);

}  // namespace imgnet
