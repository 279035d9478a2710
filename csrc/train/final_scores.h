#pragma once

#include "base/json.h"
#include "train/ladder_record.h"
#include "train/plan.h"

namespace imgnet {

// The images, whose validation split is what validates the finished model, and its outputs for that.
struct Validation {
  Dataset dataset;
  at::Tensor outputs = {};       // undefined where they are still to be computed
  bool cross_validated = false;  // then the model's head knows them, and is calibrated
};

struct FinalScores {
  Json metrics = Json::object();  // by split
  std::string rows;               // of predictions.csv, with its header
  std::string suspects = {};      // likewise; empty if the run had no ladder
};

// Calibrates the kept weights, sets the thresholds, and scores the model as prediction will use it.
FinalScores score_kept_weights(TrainedModel& trained, const Validation& validation,
                               const LadderRecord& ladder, const Loader& loader, const TrainingPlan& plan,
                               Observer& observer);

}  // namespace imgnet
