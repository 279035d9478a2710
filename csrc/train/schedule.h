#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/options.h"

namespace imgnet {

// The learning rate at each step.
class Schedule {
 public:
  explicit Schedule(const Options& options);

  // Epochs count from 1, and an epoch's `steps` from 0.
  double rate(int64_t epoch, int64_t step, int64_t steps) const;

 private:
  std::vector<double> rates_;  // one for each epoch; the last holds to the end
  std::string shape_;
  int64_t epochs_;
};

}  // namespace imgnet
