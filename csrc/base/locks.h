#pragma once

#include "base/files.h"

// Locks that hold between the hosts of a network disk too. By flock(2), NFS passes a lock to its server only
// for a file, which must be open for writing if the lock is exclusive, and for reading if it is shared.
namespace imgnet {

enum class Sharing : uint8_t { shared, exclusive };

// False if another holds the file, or has just removed it from `path`. The lock lasts while the file is open
// or mapped. A disk without locks grants them all.
bool try_lock(std::FILE* file, const fs::path& path, Sharing sharing);

// False if the file stays. On NFS, a process that had it mapped on another host would die at its next read.
bool remove_unless_locked(const fs::path& path);

// While it lives, no other run can take the folder.
class FolderLock {
 public:
  explicit FolderLock(const fs::path& folder);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock() { release(); }

  void release() noexcept;

 private:
  fs::path path_;
  File file_;
};

}  // namespace imgnet
