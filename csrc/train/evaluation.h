#pragma once

#include "base/json.h"
#include "data/dataset.h"
#include "infer/engine.h"

namespace imgnet {

// Scores one split of labelled data, whose classes are matched to the model's by name. With no split named,
// takes the test split, or else the validation split, or else everything. Returns the task's full metrics. If
// some images trained the model, adds their number, `training_images`, and the
// scores of the rest, `unseen`.
Json evaluate(const Engine& engine, const Dataset& dataset, std::optional<Split> split,
              const FallbackDecoder& fallback, Observer& observer);

}  // namespace imgnet
