#pragma once

#include "base/observer.h"
#include "data/dataset.h"
#include "data/loader.h"
#include "infer/predictor.h"
#include "train/metrics.h"

namespace imgnet {

// Scores every image of the pass, in fp32. An empty pass gives a count of 0.
Metrics score(Model& model, const Pass& pass, Observer& observer);

// Scores one split of labelled data, whose classes are matched to the model's by name. With no split named,
// takes the test split, or else the validation split, or else everything.
Metrics evaluate(const Predictor& predictor, const Dataset& dataset, std::optional<Split> split,
                 const FallbackDecoder& fallback, Observer& observer);

// Tells the user the dataset's notes, and how many files were skipped.
void report_reading(const Dataset& decoded, Observer& observer);

}  // namespace imgnet
