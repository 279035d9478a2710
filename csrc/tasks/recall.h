#pragma once

#include "tasks/labelling.h"

// Finding a class often enough, and what that costs in precision.
namespace imgnet {

// The recall wanted, by label.
using RecallGoals = std::map<int64_t, double>;

// From the recall option's CLASS=SHARE. Throws unless they suit the task and its classes.
RecallGoals parse_recall_goals(const std::vector<std::string>& texts, const Task& task,
                               const std::vector<std::string>& classes);

// Lowers thresholds until new images like the held-out ones can be expected to meet the goals. Returns the
// warnings.
std::vector<std::string> meet_recall_goals(const RecallGoals& goals, const at::Tensor& logits,
                                           const at::Tensor& indicators, TrainedModel& trained);

// For the classes with goals, or else for the rarest few: the `curve`, as [recall, precision] at falling
// thresholds, and where the model stands on it (`chosen`).
Json precision_recall_curves(const RecallGoals& goals, const at::Tensor& logits, const at::Tensor& indicators,
                             const TrainedModel& trained);

}  // namespace imgnet
