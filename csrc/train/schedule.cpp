#include "train/schedule.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace imgnet {

Schedule::Schedule(const Options& options, int64_t steps_an_epoch)
    : shape_(options["lr"].is_array() ? "constant" : options.text("schedule")),
      rise_(options.number("warmup")),
      steps_an_epoch_(steps_an_epoch),
      steps_(options.integer("epochs") * steps_an_epoch) {
  if (options.integer("steps") > 0) steps_ = std::min(steps_, options.integer("steps"));
  for (const Json& rate : options["lr"]) rates_.push_back(rate.get<double>());
}

double Schedule::rate(int64_t epoch, int64_t step) const {
  const double peak = rates_[std::min(epoch, std::ssize(rates_)) - 1];
  // Taken at the middle of the step, so that neither the first nor the last rate is zero.
  const double progress =
      (static_cast<double>(steps_before(epoch) + step) + 0.5) / static_cast<double>(steps_);
  if (shape_ == "onecycle")
    return peak * (progress < rise_ ? progress / rise_ : (1 - progress) / (1 - rise_));
  if (shape_ == "cosine") return peak * (1 + std::cos(std::numbers::pi * progress)) / 2;
  return peak;
}

}  // namespace imgnet
