#include "machine/fork.h"

#include <pthread.h>

#ifdef _OPENMP
#include <omp.h>
#endif

namespace imgnet {

std::mutex& shared_state_mutex() {
  static std::mutex mutex;
  return mutex;
}

void prepare_for_forks() {
  const auto before = [] {
#ifdef _OPENMP
    // Its threads do not survive a fork, and the child would wait for them for ever. Both sides make new
    // ones.
    omp_pause_resource_all(omp_pause_soft);
#endif
    shared_state_mutex().lock();
  };
  const auto after = [] { shared_state_mutex().unlock(); };
  [[maybe_unused]] static const int registered = pthread_atfork(before, after, after);
}

}  // namespace imgnet
