#include "train/schedule.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace imgnet {

Schedule::Schedule(const SchedulePlan& plan, int64_t steps_an_epoch)
    : plan_(plan), steps_an_epoch_(steps_an_epoch), steps_(plan.epochs * steps_an_epoch) {
  if (plan.steps > 0) steps_ = std::min(steps_, plan.steps);
}

double Schedule::rate(int64_t epoch, int64_t step) const {
  const double peak = plan_.rates[std::min(epoch, std::ssize(plan_.rates)) - 1];
  // Taken at the middle of the step, so that neither the first nor the last rate is zero.
  const double progress =
      (static_cast<double>(steps_before(epoch) + step) + 0.5) / static_cast<double>(steps_);
  if (plan_.shape == ScheduleShape::onecycle)
    return peak * (progress < plan_.warmup ? progress / plan_.warmup : (1 - progress) / (1 - plan_.warmup));
  if (plan_.shape == ScheduleShape::cosine) return peak * (1 + std::cos(std::numbers::pi * progress)) / 2;
  return peak;
}

}  // namespace imgnet
