#pragma once

#include <functional>

#include "base/observer.h"
#include "data/dataset.h"
#include "data/loader.h"
#include "infer/predictor.h"
#include "train/metrics.h"

namespace imgnet {

// A row for each image of the pass, computed without gradients. Undefined for an empty pass.
at::Tensor compute_rows(const Pass& pass, Observer& observer,
                        const std::function<at::Tensor(const Batch&)>& rows);

// Class scores in fp32: quick ones, and those that prediction gives.
at::Tensor single_view_scores(Model& model, const Pass& pass, Observer& observer);
at::Tensor predicted_scores(Model& model, const Pass& pass, Observer& observer);

// Scores one split of labelled data, whose classes are matched to the model's by name. With no split named,
// takes the test split, or else the validation split, or else everything. Returns what full_metrics does.
Json evaluate(const Predictor& predictor, const Dataset& dataset, std::optional<Split> split,
              const FallbackDecoder& fallback, Observer& observer);

// Tells the user the dataset's notes, and how many files were skipped.
void report_reading(const Dataset& decoded, Observer& observer);

}  // namespace imgnet
