#include "train/time_budget.h"

#include <algorithm>
#include <cmath>

#include "models/views.h"
#include "train/detection_rules.h"
#include "train/trainer.h"

namespace imgnet {

double seconds_to_save(const Model& model) {
  constexpr double bytes_a_second = 500e6;
  double bytes = 0;
  for (const auto& [name, tensor] : model.state()) bytes += static_cast<double>(tensor.nbytes());
  return 0.01 + 5 * bytes / bytes_a_second;
}

Length length_that_fits(double seconds, const TrainedModel& trained, const Dataset& decoded,
                        const TrainingPlan& plan, const Placement& placement, Observer& observer) {
  const Stopwatch stopwatch;
  const Model& model = *trained.model;
  const NamedTensors before = model.copy_of_state();
  const Pace pace =
      Trainer(trained, decoded, plan, placement, nullptr, observer).measure_pace(std::min(seconds / 40, 3.0));
  model.load_state(before);

  const auto images = [&](Split split) { return static_cast<double>(decoded.indices(split).size()); };
  const auto views = static_cast<double>(count_views(model.views()));
  const double untrained =
      plan.fitted_head ? 0 : std::min<double>(images(Split::train), untrained_sample_size(decoded.shape()));
  const double calibrating = plan.calibrate ? trained.task->calibration_cost(decoded) : 0;
  const double scored_once =
      untrained + calibrating + (views + 1) * images(Split::val) + views * images(Split::test);
  double left = 0.97 * seconds - stopwatch.seconds() - pace.scoring * scored_once -
                2 * seconds_to_save(model) -
                pace.uncached_scoring * (images(Split::val) + images(Split::test));
  const double a_variant = pace.uncached_step * static_cast<double>(pace.steps_an_epoch);
  const int64_t variants =
      std::min(plan.augmentation.variants,
               std::lround(std::clamp(rules::share_for_frozen_maps * left / (a_variant + 1e-3), 1.0, 1e6)));
  left = std::max(left - a_variant * static_cast<double>(variants),
                  left * pace.step / (pace.step + pace.uncached_step));
  const double saving = plan.keep_best ? seconds_to_save(model) : std::min(seconds_to_save(model), 0.1);
  const double between_epochs =
      pace.scoring * images(Split::val) / static_cast<double>(plan.validate_every) + saving;
  const auto steps_an_epoch = static_cast<double>(pace.steps_an_epoch);
  const double most = Options::declarations()["epochs"]["max"].get<double>() * steps_an_epoch;
  const double steps =
      std::floor(std::min({left / (pace.step + between_epochs / steps_an_epoch), most, 1e9}));
  if (steps < 1 && !plan.fitted_head)
    observer.message("note: reading and scoring the images leave no time to train; raise time");
  const double taken = std::max(steps, plan.fitted_head ? 0.0 : 1.0);
  return {std::lround(std::ceil(taken / steps_an_epoch)), std::lround(taken), variants};
}

}  // namespace imgnet
