#include "machine/crowding.h"

#include <ATen/Parallel.h>

#include <atomic>
#include <fstream>
#include <thread>
#include <utility>

#include "base/stopwatch.h"

namespace imgnet {
namespace {

// Since this thread last asked.
double share_of_time_kept_waiting() {
  thread_local Stopwatch since;
  thread_local double before = -1;
  double running = 0;
  double waiting = 0;  // nanoseconds
  std::ifstream("/proc/thread-self/schedstat") >> running >> waiting;
  const double seconds = std::exchange(since, {}).seconds();
  const double earlier = std::exchange(before, waiting);
  return earlier < 0 ? 0 : 1e-9 * (waiting - earlier) / seconds;
}

// OpenMP's wait policy is fixed once it has loaded. But libgomp stops spinning while it has more threads than
// cores (see GOMP_SPINCOUNT in its manual), and idle ones count.
void stop_spinning_for(double seconds) {
  std::thread([seconds] {
    std::atomic<int> joined = 0;
#pragma omp parallel num_threads(std::thread::hardware_concurrency() + 1)
    ++joined;
    std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
  }).detach();
}

}  // namespace

bool adapt_to_busy_cores() {
  constexpr double seconds_between_looks = 0.05;
  constexpr double seconds_of_caution = 2;
  constexpr double harmful_share = 0.25;  // a thread that shares its core waits half of the time
  thread_local Stopwatch since_look;
  thread_local bool busy = false;
  if (at::get_num_threads() == 1 || at::in_parallel_region()) return false;
  if (since_look.seconds() < (busy ? seconds_of_caution : seconds_between_looks)) return busy;
  std::atomic<bool> delayed = false;
  at::parallel_for(0, at::get_num_threads(), 1, [&](int64_t /*begin*/, int64_t /*end*/) {
    if (share_of_time_kept_waiting() > harmful_share) delayed = true;
  });
  since_look.restart();
  busy = delayed;
  if (busy) stop_spinning_for(seconds_of_caution);
  return busy;
}

}  // namespace imgnet
