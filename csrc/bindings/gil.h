#pragma once

#include <torch/csrc/utils/pybind.h>

// While Python exits, it ends any other thread that asks for the GIL by unwinding its stack, which C++ frames
// turn into an abort. Such threads are parked instead, as Python 3.14 does by itself.
namespace imgnet::bindings {

void prepare_for_exit();

// Whether Python is exiting, and this is not the thread that runs the exit.
bool is_abandoned();

class ReleasedGil {
 public:
  ReleasedGil();
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil();

 private:
  PyThreadState* state_;
};

class HeldGil {
 public:
  HeldGil() noexcept;
  HeldGil(const HeldGil&) = delete;
  HeldGil& operator=(const HeldGil&) = delete;
  ~HeldGil();

 private:
  PyGILState_STATE state_;
};

using without_gil = pybind11::call_guard<ReleasedGil>;

}  // namespace imgnet::bindings
