#include "base/files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>

#include "base/errors.h"

namespace imgnet {
namespace {

using File = std::unique_ptr<std::FILE, decltype([](std::FILE* file) { (void)std::fclose(file); })>;

std::string last_system_error() { return std::generic_category().message(errno); }

}  // namespace

std::string read_file(const fs::path& path, size_t limit, size_t offset) {
  const auto failure = [&] { return Error("cannot read {}: {}", path.string(), last_system_error()); };
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) throw failure();
  // Opening a pipe would wait for ever.
  if (!S_ISREG(status.st_mode)) throw Error("cannot read {}: it is not a file", path.string());
  const File file(std::fopen(path.c_str(), "rbe"));
  if (!file || fseeko(file.get(), static_cast<off_t>(offset), SEEK_SET) != 0) throw failure();
  const auto size = static_cast<size_t>(status.st_size);
  std::string bytes(std::min(limit, size - std::min(size, offset)), '\0');
  bytes.resize(std::fread(bytes.data(), 1, bytes.size(), file.get()));
  if (std::ferror(file.get()) != 0) throw failure();
  return bytes;
}

void replace_file(const fs::path& path, const std::vector<std::string_view>& parts) {
  const fs::path partial = path.parent_path() / ("." + path.filename().string() + ".partial");
  const File file(std::fopen(partial.c_str(), "wbe"));
  const auto write = [&](std::string_view part) {
    return std::fwrite(part.data(), 1, part.size(), file.get()) == part.size();
  };
  if (file && std::ranges::all_of(parts, write) && std::fflush(file.get()) == 0 &&
      fdatasync(fileno(file.get())) == 0 && std::rename(partial.c_str(), path.c_str()) == 0) {
    return;
  }
  const std::string cause = last_system_error();
  unlink(partial.c_str());
  throw Error("cannot write {}: {}", path.string(), cause);
}

}  // namespace imgnet
