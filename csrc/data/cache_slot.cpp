#include "data/cache_slot.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <thread>
#include <tuple>

#include "base/locks.h"

namespace imgnet {
namespace {

// The photos may be private, whoever can enter the folder.
constexpr mode_t owner_only = S_IRUSR | S_IWUSR;

}  // namespace

CacheSlot::CacheSlot(const std::string& name)
    : folder_(cache_folder() / "decoded"),
      path_(folder_ / (name + ".pixels")),
      partial_(folder_ / (name + ".partial")) {}

CacheSlot::~CacheSlot() {
  if (begun_) unlink(partial_.c_str());
}

MappedFile CacheSlot::read() const {
  const File file = open_file(path_, "rbe");
  if (!file || !try_lock(file.get(), path_, Sharing::shared)) return {};
  fchmod(fileno(file.get()), owner_only);
  futimens(fileno(file.get()), nullptr);  // marks it as used
  try {
    return map_open_file(fileno(file.get()));
  } catch (const Error&) {
    return {};
  }
}

void CacheSlot::lock(Observer& observer) {
  std::error_code shown_below;
  fs::create_directories(folder_.parent_path(), shown_below);
  mkdir(folder_.c_str(), S_IRWXU);
  const fs::path path = fs::path(path_).replace_extension(".lock");
  for (int tries = 0;; ++tries) {
    lock_ = open_file(path, "ae");
    if (!lock_) throw CacheFailure("cannot write to {}: {}", folder_.string(), last_system_error());
    if (try_lock(lock_.get(), path, Sharing::exclusive)) return;
    if (tries == 40) observer.message("waiting for another run that is reading the same images");
    observer.throw_if_stopped();
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
}

void CacheSlot::make_room(int64_t size) const {
  std::vector<std::tuple<fs::file_time_type, int64_t, fs::path>> files;
  std::error_code gone;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_, gone)) {
    const auto bytes = static_cast<int64_t>(entry.file_size(gone));
    if (gone || entry.path() == path_ || bytes == 0 || !is_pixel_cache_file(entry.path())) continue;
    files.emplace_back(entry.last_write_time(gone), bytes, entry.path());
  }
  std::ranges::sort(files, std::greater());
  for (const auto& [used, bytes, path] : files) {
    size += bytes;
    if (size > cache_limit()) remove_unless_locked(path);
  }
}

File CacheSlot::begin(int64_t size) {
  const bool stays = size <= cache_limit();
  unlink(partial_.c_str());  // what a killed run left
  make_room(stays ? size : 0);
  constexpr uintmax_t spare = 1 << 30;  // for the run's own files
  std::error_code unknown;
  if (fs::space(folder_, unknown).available < size + spare)
    throw CacheFailure("the disk of {} is too full", folder_.string());
  File file(fdopen(open(partial_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, owner_only), "w+b"),
            std::fclose);
  if (!file || !try_lock(file.get(), partial_, Sharing::shared))
    throw CacheFailure("cannot write to {}: {}", folder_.string(), last_system_error());
  begun_ = stays;
  if (!stays) unlink(partial_.c_str());  // it serves this run, and then vanishes
  return file;
}

void CacheSlot::commit(std::FILE* file) const {
  // If this fails, the run goes on with its own copy.
  if (begun_ && fdatasync(fileno(file)) == 0 && remove_unless_locked(path_))
    (void)std::rename(partial_.c_str(), path_.c_str());
}

}  // namespace imgnet
