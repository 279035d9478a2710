#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

#include "base/options.h"
#include "data/loader.h"
#include "models/model.h"

namespace imgnet {

// The mean loss of a batch of class scores and, for a detector, of its boxes.
class Objective {
 public:
  Objective(const Options& options, const std::vector<int64_t>& class_counts, c10::Device device);

  at::Tensor loss(const Guess& guess, const Batch& batch) const;

 private:
  at::Tensor class_loss(const at::Tensor& scores, const at::Tensor& targets) const;

  bool squared_error_;
  double smoothing_;
  at::Tensor shares_;  // of each class among the training images, if they are balanced
};

}  // namespace imgnet
