#include "bindings/gil.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "base/stopwatch.h"

namespace imgnet::bindings {
namespace {

std::atomic<int> computing_threads = 0;
thread_local int own_computations = 0;
std::atomic<std::thread::id> exiting_thread;
std::terminate_handler usual_terminate = nullptr;

void park_if_abandoned() {
  if (!is_abandoned()) return;
  computing_threads -= own_computations;
  while (true) pause();
}

// The libraries' static objects are destroyed next. The wait has a limit, since a thread may be waiting for a
// parked one.
void wait_for_computations() {
  constexpr double longest_wait = 3;
  for (const Stopwatch waited; computing_threads > 0 && waited.seconds() < longest_wait;) usleep(1000);
}

void begin_exit() {
  exiting_thread = std::this_thread::get_id();
  // This also covers torch's own calls, which such a thread makes between imgnet's.
  usual_terminate = std::set_terminate([] {
    park_if_abandoned();
    usual_terminate();
  });
}

}  // namespace

void prepare_for_exit() {
  pybind11::module_::import("atexit").attr("register")(pybind11::cpp_function(begin_exit));
  Py_AtExit(wait_for_computations);
  pthread_atfork(nullptr, nullptr, [] { computing_threads = own_computations; });
}

bool is_abandoned() { return Py_IsInitialized() == 0 && std::this_thread::get_id() != exiting_thread; }

ReleasedGil::ReleasedGil() {
  ++own_computations;
  ++computing_threads;
  state_ = PyEval_SaveThread();
}

ReleasedGil::~ReleasedGil() {
  --own_computations;
  --computing_threads;
  park_if_abandoned();
  PyEval_RestoreThread(state_);
}

HeldGil::HeldGil() noexcept {
  park_if_abandoned();
  state_ = PyGILState_Ensure();
}

HeldGil::~HeldGil() {
  park_if_abandoned();
  PyGILState_Release(state_);
}

}  // namespace imgnet::bindings
