#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace imgnet {

namespace fs = std::filesystem;

// Reads up to `limit` bytes, starting at `offset`.
std::string read_file(const fs::path& path, size_t limit = SIZE_MAX, size_t offset = 0);

// Afterwards the file holds all of `parts`, or, whatever goes wrong, what it held before.
void replace_file(const fs::path& path, const std::vector<std::string_view>& parts);

}  // namespace imgnet
