#include "base/files.h"

#include <pwd.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <memory>

#include "base/errors.h"

namespace imgnet {
namespace {

Error read_failure(const fs::path& path) {
  return Error("cannot read {}: {}", path.string(), last_system_error());
}

std::pair<File, size_t> open_to_read(const fs::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) throw read_failure(path);
  // Opening a pipe would wait for ever.
  if (!S_ISREG(status.st_mode)) throw Error("cannot read {}: it is not a file", path.string());
  File file = open_file(path, "rbe");
  if (!file) throw read_failure(path);
  return {std::move(file), status.st_size};
}

std::string variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

File open_file(const fs::path& path, const char* mode) {
  return {std::fopen(path.c_str(), mode), std::fclose};
}

std::string last_system_error() { return std::generic_category().message(errno); }

std::string read_file(const fs::path& path, size_t limit) {
  const auto [file, size] = open_to_read(path);
  std::string bytes(std::min(limit, size), '\0');
  bytes.resize(std::fread(bytes.data(), 1, bytes.size(), file.get()));
  if (std::ferror(file.get()) != 0) throw read_failure(path);
  return bytes;
}

void replace_file(const fs::path& path, const std::vector<std::string_view>& parts) {
  const fs::path partial = path.parent_path() / ("." + path.filename().string() + ".partial");
  const File file = open_file(partial, "wbe");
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

MappedFile map_file(const fs::path& path) { return map_open_file(fileno(open_to_read(path).first.get())); }

MappedFile map_open_file(int descriptor) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0 || status.st_size == 0) return {};
  const auto size = static_cast<size_t>(status.st_size);
  void* const start = mmap(nullptr, size, PROT_READ, MAP_SHARED, descriptor, 0);
  if (start == MAP_FAILED) throw Error("cannot map a file of {} bytes: {}", size, last_system_error());
  return {{static_cast<const char*>(start), [=](const char* /*bytes*/) { munmap(start, size); }}, size};
}

fs::path cache_folder() {
  fs::path home = variable("HOME");
  if (home.empty()) {
    const passwd* const user = getpwuid(getuid());
    home = user != nullptr ? user->pw_dir : "/";
  }
  const std::string chosen = variable("IMGNET_CACHE");
  if (!chosen.empty()) return chosen.starts_with("~/") ? home / chosen.substr(2) : fs::path(chosen);
  const fs::path usual = variable("XDG_CACHE_HOME");
  return (usual.empty() ? home / ".cache" : usual) / "imgnet";
}

int64_t cache_limit() {
  const std::string text = variable("IMGNET_CACHE_GB");
  char* end = nullptr;
  const double gigabytes = text.empty() ? 20 : std::strtod(text.c_str(), &end);
  if ((end != nullptr && *end != 0) || !(gigabytes >= 0 && gigabytes <= 1e9))
    throw UsageError("IMGNET_CACHE_GB must be a number of gigabytes, not \"{}\".", text);
  return static_cast<int64_t>(gigabytes * 1e9);
}

}  // namespace imgnet
