#include "train/schedule.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace imgnet {

Schedule::Schedule(const Options& options)
    : shape_(options["lr"].is_array() ? "constant" : options.text("schedule")),
      epochs_(options.integer("epochs")) {
  for (const Json& rate : options["lr"]) rates_.push_back(rate.get<double>());
}

double Schedule::rate(int64_t epoch, int64_t step, int64_t steps) const {
  const double peak = rates_[std::min(epoch, std::ssize(rates_)) - 1];
  // Taken at the middle of the step, so that neither the first nor the last rate is zero.
  const double progress =
      (static_cast<double>((epoch - 1) * steps + step) + 0.5) / static_cast<double>(epochs_ * steps);
  constexpr double rise = 0.15;
  if (shape_ == "onecycle") return peak * std::min(progress / rise, (1 - progress) / (1 - rise));
  if (shape_ == "cosine") return peak * (1 + std::cos(std::numbers::pi * progress)) / 2;
  return peak;
}

}  // namespace imgnet
