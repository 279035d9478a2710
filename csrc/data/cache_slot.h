#pragma once

#include <optional>

#include "base/files.h"
#include "base/observer.h"

namespace imgnet {

// The cache of decoded images cannot take a file. The message is the cause alone.
class CacheFailure : public Error {
 public:
  using Error::Error;
};

// One file of the cache of decoded images. It is only ever replaced whole, and not while a run has it mapped.
class CacheSlot {
 public:
  explicit CacheSlot(const std::string& name);
  CacheSlot(const CacheSlot&) = delete;
  CacheSlot& operator=(const CacheSlot&) = delete;
  ~CacheSlot();

  // Empty if there is none yet.
  MappedFile read() const;

  // Waits for any other run that is filling the slot, and keeps later ones waiting.
  void lock(Observer& observer);

  // A file to fill with up to `size` bytes, for which the files unused for longest make room.
  File begin(int64_t size);
  void commit(std::FILE* file) const;

 private:
  void make_room(int64_t size) const;

  fs::path folder_, path_, partial_;
  File lock_{nullptr, std::fclose};
  bool begun_ = false;
};

}  // namespace imgnet
