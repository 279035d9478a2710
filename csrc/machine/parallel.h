#pragma once

#include <ATen/Parallel.h>

#include <atomic>
#include <thread>

#include "base/observer.h"

namespace imgnet {

// Calls work(i) for each i below `count`. Tasks differ in cost, so each thread takes the next one rather than
// a fixed share. Progress counts on from `done`.
template <typename Work>
void for_each_item(int64_t count, Observer& observer, int64_t done, const Work& work) {
  const auto caller = std::this_thread::get_id();
  std::atomic<int64_t> next = 0;
  at::parallel_for(0, count, 1, [&](int64_t /*begin*/, int64_t /*end*/) {
    try {
      for (int64_t i = next++; i < count; i = next++) {
        work(i);
        if (std::this_thread::get_id() != caller) continue;
        observer.advance(done + i + 1);
        observer.throw_if_stopped();
      }
    } catch (...) {
      next = count;
      throw;
    }
  });
}

}  // namespace imgnet
