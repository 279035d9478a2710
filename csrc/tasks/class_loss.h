#pragma once

#include "tasks/task.h"

namespace imgnet {

// That of Sabour and others (2017): each score's sigmoid should be over 0.9 if it is wanted, and else under
// 0.1.
at::Tensor margin_loss(const at::Tensor& logits, const at::Tensor& wanted);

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
