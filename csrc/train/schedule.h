#pragma once

#include <cstdint>

#include "train/plan.h"

namespace imgnet {

// How long a run is, and its learning rate at each step. Epochs count from 1, and their steps from 0.
class Schedule {
 public:
  Schedule(const SchedulePlan& plan, int64_t steps_an_epoch);

  int64_t steps() const { return steps_; }
  // The last may be short.
  int64_t epochs() const { return (steps_ + steps_an_epoch_ - 1) / steps_an_epoch_; }
  int64_t steps_before(int64_t epoch) const { return std::min(steps_, (epoch - 1) * steps_an_epoch_); }
  double rate(int64_t epoch, int64_t step) const;

 private:
  SchedulePlan plan_;
  int64_t steps_an_epoch_, steps_;
};

}  // namespace imgnet
