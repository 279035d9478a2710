#pragma once

#include "tasks/task.h"

namespace imgnet {

// logits = scores x factors + offsets, with a value for each class.
struct Calibration {
  at::Tensor factors, offsets;

  at::Tensor operator()(const at::Tensor& scores) const { return scores * factors + offsets; }
  void fold_into(const Layer& head) const;
};

// A task whose outputs are a logit for each class. Its head can be fitted by regression on the indicators.
// Tensors have a row for each image.
class Labelling : public Task {
 public:
  const Labelling* labelling() const override { return this; }

  // 1 where a sample shows a class, and else 0.
  static at::Tensor indicators(const Dataset& dataset, const std::vector<int64_t>& samples);
  virtual at::Tensor probabilities(const at::Tensor& logits) const = 0;
  virtual at::Tensor losses(const at::Tensor& logits, const at::Tensor& indicators) const = 0;

  // Which classes are given, under the model's thresholds.
  virtual at::Tensor decide(const at::Tensor& logits, const TrainedModel& trained) const = 0;
  at::Tensor is_right(const at::Tensor& logits, const at::Tensor& indicators,
                      const TrainedModel& trained) const;
  // How sure the model is of what it says against the labels.
  virtual at::Tensor dissent(const at::Tensor& logits, const at::Tensor& indicators) const = 0;

  // For a head that has been fitted on `counts` images of each class, from held-out scores. There may be
  // none.
  virtual Calibration calibration_for(const at::Tensor& scores, const at::Tensor& indicators,
                                      const at::Tensor& counts, bool balanced) const = 0;
  // Has the class given whenever its probability is above that, besides when it is given now.
  virtual void lower_threshold(int64_t label, double probability, TrainedModel& trained) const = 0;
};

}  // namespace imgnet
