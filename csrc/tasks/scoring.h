#pragma once

#include <functional>

#include "base/observer.h"
#include "data/loader.h"
#include "models/model.h"

// Running a model over held-out images.
namespace imgnet {

// How many images of that shape to score at once: enough to be quick, in bounded memory.
int64_t scoring_batch_size(ImageShape shape, c10::Device device);
Pass scoring_pass(const Loader& loader, const std::vector<int64_t>& indices);

// A row for each image of the pass, computed without gradients. The processes share the batches, and each
// gets all the rows. Undefined for an empty pass.
at::Tensor compute_rows(const Pass& pass, Observer& observer,
                        const std::function<at::Tensor(const Batch&)>& rows);

// In fp32: quick ones, and those that prediction gives.
at::Tensor single_view_outputs(Model& model, const Pass& pass, Observer& observer);
at::Tensor predicted_outputs(Model& model, const Pass& pass, Observer& observer);

}  // namespace imgnet
