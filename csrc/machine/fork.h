#pragma once

#include <mutex>

namespace imgnet {

// Guards the little that predicting threads share. A fork waits for it, so no child finds it taken; hold it
// briefly.
std::mutex& shared_state_mutex();

// From now on, a forked child can compute too, on as many threads as it likes.
void prepare_for_forks();

}  // namespace imgnet
