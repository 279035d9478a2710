#pragma once

#include "base/observer.h"
#include "train/plan.h"

namespace imgnet {

// Times a few steps of the plan, and returns the length that fits in `seconds`. The weights are put back.
Length length_that_fits(double seconds, const TrainedModel& trained, const Dataset& decoded,
                        const TrainingPlan& plan, const Placement& placement, Observer& observer);

// An epoch ends by writing the weights up to five times over.
double seconds_to_save(const Model& model);

}  // namespace imgnet
