#pragma once

#include "tasks/task.h"

namespace imgnet {

// The mean loss of rows of class scores.
class ClassLoss {
 public:
  // `counts` are how often each class is shown.
  ClassLoss(const LossPlan& plan, const std::vector<int64_t>& counts, c10::Device device);

  at::Tensor operator()(const at::Tensor& scores, const at::Tensor& labels) const;

 private:
  LossPlan plan_;
  at::Tensor shares_;  // of each class, if they are balanced
};

}  // namespace imgnet
