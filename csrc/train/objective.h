#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

#include "base/options.h"

namespace imgnet {

// The mean loss of a batch of class scores.
class Objective {
 public:
  Objective(const Options& options, const std::vector<int64_t>& class_counts, c10::Device device);

  at::Tensor loss(const at::Tensor& scores, const at::Tensor& targets) const;

 private:
  bool squared_error_;
  double smoothing_;
  at::Tensor shares_;  // of each class among the training images, if they are balanced
};

}  // namespace imgnet
