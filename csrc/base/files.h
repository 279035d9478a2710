#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace imgnet {

namespace fs = std::filesystem;

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

// As fopen: null on failure, which last_system_error() then describes.
File open_file(const fs::path& path, const char* mode);
std::string last_system_error();

// Reads up to `limit` bytes.
std::string read_file(const fs::path& path, size_t limit = SIZE_MAX);

// Afterwards the file holds all of `parts`, or, whatever goes wrong, what it held before. It keeps its owner
// and its permissions, and a link to it stays a link.
void replace_file(const fs::path& path, const std::vector<std::string_view>& parts);

// Removes what replace_file left in the folder when it was killed. No one may be writing there.
void remove_partial_files(const fs::path& folder);

// Throws unless `path` is free, is an empty file, or is a file that `is_own` knows for imgnet's `kind`.
void check_replaceable(const fs::path& path, std::string_view kind, const std::function<bool()>& is_own);

// A file's bytes, which the system reads as they are touched. Copies share them.
struct MappedFile {
  std::shared_ptr<const char> data;
  size_t size = 0;

  std::string_view bytes() const { return {data.get(), size}; }
};
MappedFile map_file(const fs::path& path);
MappedFile map_open_file(int descriptor);

// $IMGNET_CACHE, or the user's cache folder. It may not exist.
fs::path cache_folder();

// Whether it is named as imgnet names its files of decoded images. Their folder may hold others' files too.
bool is_pixel_cache_file(const fs::path& path);

// How many bytes of decoded images the cache may keep.
int64_t cache_limit();

}  // namespace imgnet
