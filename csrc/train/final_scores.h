#pragma once

#include "base/json.h"
#include "train/trainer.h"

namespace imgnet {

struct FinalScores {
  Json metrics = Json::object();  // by split
  std::string rows;               // of predictions.csv, with its header
};

// Calibrates the kept weights, and scores them as prediction will use them.
FinalScores score_kept_weights(const Trainer& trainer, const TrainedModel& trained, const Dataset& decoded,
                               const TrainingPlan& plan, Observer& observer);

}  // namespace imgnet
