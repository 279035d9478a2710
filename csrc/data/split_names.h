#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/dataset.h"

// What names say of splits.
namespace imgnet {

// For a name that says nothing else, such as Final_Test or valid_images.
std::optional<Split> split_in_name(const std::string& name);

// The same for folders side by side, which may also share other words, as birds_train and birds_test do.
std::vector<std::optional<Split>> splits_of_siblings(const std::vector<std::string>& names);

// For a file's name with any other words, such as train_labels.csv.
std::optional<Split> split_of_file_name(const fs::path& path);

// For each relative path, the split of the outermost split folder on it.
std::vector<std::optional<Split>> splits_by_folder(const std::vector<std::string>& paths);

// In lower case, parted by whatever is no letter, and where a capital follows a small letter.
std::vector<std::string> words_in_name(const std::string& name);

}  // namespace imgnet
