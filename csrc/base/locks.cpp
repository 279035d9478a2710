#include "base/locks.h"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "base/errors.h"

namespace imgnet {

bool try_lock(std::FILE* file, const fs::path& path, Sharing sharing) {
  const int kind = sharing == Sharing::shared ? LOCK_SH : LOCK_EX;
  if (flock(fileno(file), kind | LOCK_NB) != 0 && errno == EWOULDBLOCK) return false;
  struct stat own{};
  struct stat named{};
  return fstat(fileno(file), &own) == 0 && stat(path.c_str(), &named) == 0 && own.st_ino == named.st_ino;
}

bool remove_unless_locked(const fs::path& path) {
  const File file = open_file(path, "r+be");
  if (!file) return errno == ENOENT || unlink(path.c_str()) == 0;
  return try_lock(file.get(), path, Sharing::exclusive) && unlink(path.c_str()) == 0;
}

FolderLock::FolderLock(const fs::path& folder)
    : path_(fs::absolute(folder / ".imgnet-lock")), file_(open_file(path_, "ae")) {
  if (!file_)
    throw Error("cannot write to {}: {}.\nChoose another out folder.", folder.string(), last_system_error());
  if (!try_lock(file_.get(), path_, Sharing::exclusive))
    throw Error("another run is writing to {}.\nChoose another out folder.", folder.string());
}

void FolderLock::release() noexcept {
  std::error_code gone;
  if (file_ && fs::is_empty(path_, gone)) unlink(path_.c_str());
  file_.reset();
}

}  // namespace imgnet
