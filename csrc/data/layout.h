#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/dataset.h"

namespace imgnet {

// Finds the images under `folder`, with the classes and splits that its layout gives them. The classes are
// the training split's, or `known_classes` if there are any.
Dataset scan_folder(const fs::path& folder, const std::vector<std::string>& known_classes = {});

// The split that a folder of that name holds, if any.
std::optional<Split> split_of_folder(const std::string& folder);

// All but the class for nothing.
std::vector<std::string> named_classes(std::vector<std::string> classes);

// Renumbers the labels to match `classes` by name, whatever the letter case. A stranger is an error.
void match_classes(Dataset& dataset, const std::vector<std::string>& classes);

// Throws unless there are two or more classes, each with a training image; or, with boxes, any training box.
void check_trainable(const Dataset& dataset);

}  // namespace imgnet
