#pragma once

#include "train/trainer.h"

namespace imgnet {

// Computes the training and validation images' features once, and fits the model's head on them. The rest of
// it is unchanged. `source` names the starting weights.
Start fit_head(const TrainedModel& trained, const Dataset& decoded, const TrainingPlan& plan,
               const std::string& source, const Placement& placement, const RunFolder* folder,
               Observer& observer);

}  // namespace imgnet
