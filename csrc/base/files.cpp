#include "base/files.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <random>

#include "base/errors.h"
#include "base/pattern.h"

namespace imgnet {
namespace {

constexpr std::string_view partial_suffix = ".imgnet-partial";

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

// A new file that is no easier to read than the one that it is to replace.
File open_successor(const fs::path& partial, const fs::path& old) {
  struct stat status{};
  const bool replaces = stat(old.c_str(), &status) == 0;
  const int descriptor =
      open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, replaces ? 0600 : 0666);
  if (replaces && descriptor >= 0) {
    const bool same_group = fchown(descriptor, status.st_uid, status.st_gid) == 0 ||
                            fchown(descriptor, geteuid(), status.st_gid) == 0;
    fchmod(descriptor, status.st_mode & (same_group ? 0777 : 0707));
  }
  return {descriptor >= 0 ? fdopen(descriptor, "wb") : nullptr, std::fclose};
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
  std::error_code shown_below;
  const fs::path target = fs::is_symlink(path, shown_below) ? fs::weakly_canonical(path) : path;
  const fs::path partial =
      target.parent_path() / fmt::format(".{:08x}{}", std::random_device()(), partial_suffix);
  const File file = open_successor(partial, target);
  const auto write = [&](std::string_view part) {
    return std::fwrite(part.data(), 1, part.size(), file.get()) == part.size();
  };
  if (file && std::ranges::all_of(parts, write) && std::fflush(file.get()) == 0 &&
      fdatasync(fileno(file.get())) == 0 && std::rename(partial.c_str(), target.c_str()) == 0) {
    return;
  }
  const std::string cause = last_system_error();
  if (file) unlink(partial.c_str());
  throw Error("cannot write {}: {}", path.string(), cause);
}

void remove_partial_files(const fs::path& folder) {
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.path().native().ends_with(partial_suffix)) unlink(entry.path().c_str());
  }
}

void check_replaceable(const fs::path& path, std::string_view kind, const std::function<bool()>& is_own) {
  std::error_code shown_on_writing;
  if (!fs::exists(fs::symlink_status(path, shown_on_writing))) return;
  try {
    if (fs::is_regular_file(path, shown_on_writing) && (fs::is_empty(path) || is_own())) return;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): what cannot be read as that kind is not of it
  }
  throw Error(
      "{} exists, and is not {} that imgnet wrote, so it is left alone.\nChoose another name, or move it.",
      path.string(), kind);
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

bool is_pixel_cache_file(const fs::path& path) {
  return Pattern("cache", R"(^\d+x\d+x[13]-[0-9a-f]{16}\.(pixels|partial|lock)$)").find_in(path).has_value();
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
