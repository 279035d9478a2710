#pragma once

#include <functional>

#include "base/observer.h"
#include "data/dataset.h"
#include "data/loader.h"
#include "infer/engine.h"
#include "train/metrics.h"

namespace imgnet {

// A row for each image of the pass, computed without gradients. A team shares the batches, and each of it
// gets all the rows. Undefined for an empty pass.
at::Tensor compute_rows(const Pass& pass, Observer& observer,
                        const std::function<at::Tensor(const Batch&)>& rows);

// Class scores in fp32: quick ones, and those that prediction gives.
at::Tensor single_view_scores(Model& model, const Pass& pass, Observer& observer);
at::Tensor predicted_scores(Model& model, const Pass& pass, Observer& observer);

}  // namespace imgnet
