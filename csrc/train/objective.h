#pragma once

#include <ATen/core/Tensor.h>

#include "base/options.h"

namespace imgnet {

// The mean loss of a batch of class scores. The default, plain cross-entropy, is what every score reports.
class Objective {
 public:
  Objective() = default;
  explicit Objective(const Options& options);

  at::Tensor loss(const at::Tensor& scores, const at::Tensor& targets) const;

 private:
  bool squared_error_ = false;
  double smoothing_ = 0;
};

}  // namespace imgnet
