#pragma once

#include "base/json.h"
#include "train/trainer.h"

namespace imgnet {

struct FinalScores {
  Json metrics = Json::object();  // by split
  std::string rows;               // of predictions.csv
};

// Calibrates the kept weights, and scores them as prediction will use them.
FinalScores score_kept_weights(const Trainer& trainer, const Classifier& classifier, const Dataset& decoded,
                               const Options& options, const Placement& placement, Observer& observer);

}  // namespace imgnet
