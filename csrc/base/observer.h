#pragma once

#include <cstdint>
#include <string>

#include "base/errors.h"

namespace imgnet {

// How the core reports progress and learns that it should stop. Only the calling thread uses it.
class Observer {
 public:
  virtual ~Observer() = default;
  virtual void start(const std::string& /*task*/, int64_t /*done*/, int64_t /*total*/) {}
  virtual void advance(int64_t /*done*/) {}
  virtual void finish() noexcept {}
  virtual void message(const std::string& /*text*/) {}
  virtual void history_written(const std::string& /*run_folder*/) {}
  virtual bool stop_requested() { return false; }

  void throw_if_stopped() {
    if (stop_requested()) throw Interrupted("interrupted.");
  }
};

// One task's progress bar, closed however the task ends.
class ScopedTask {
 public:
  ScopedTask(Observer& observer, const std::string& task, int64_t done, int64_t total) : observer_(observer) {
    observer.start(task, done, total);
  }
  ScopedTask(const ScopedTask&) = delete;
  ScopedTask& operator=(const ScopedTask&) = delete;
  ~ScopedTask() { observer_.finish(); }

 private:
  Observer& observer_;
};

}  // namespace imgnet
