#pragma once

#include <functional>

#include "base/observer.h"
#include "data/loader.h"
#include "tasks/task.h"

// Running a model over held-out images.
namespace imgnet {

// How many images of that shape to score at once: enough to be quick, in bounded memory.
int64_t scoring_batch_size(ImageShape shape, c10::Device device);
Pass scoring_pass(const Loader& loader, const std::vector<int64_t>& indices);

// A row for each image of the pass, computed without gradients. The processes share the batches, and each
// gets all the rows. Undefined for an empty pass.
at::Tensor compute_rows(const Pass& pass, Observer& observer,
                        const std::function<at::Tensor(const Batch&)>& rows);

// What prediction gives, without gradients and in the model's precision. Where that is not fp32, close calls
// are redone in fp32, so that the labels are the same.
Answers answer(const TrainedModel& trained, const at::Tensor& images);
// The same for outputs that are at hand, of those samples.
at::Tensor with_close_calls_redone(const at::Tensor& outputs, const TrainedModel& trained,
                                   const Loader& loader, const std::vector<int64_t>& samples,
                                   Observer& observer);

// Quick ones, and those that prediction gives.
at::Tensor single_view_outputs(const TrainedModel& trained, const Pass& pass, Observer& observer);
at::Tensor predicted_outputs(const TrainedModel& trained, const Pass& pass, Observer& observer);

}  // namespace imgnet
