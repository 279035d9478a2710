#pragma once

#include <string>
#include <vector>

#include "base/options.h"
#include "models/model.h"

namespace imgnet {

// SGD, Adam or AdamW, as in torch.optim, in fused steps. Its state is named tensors, so a checkpoint
// stores it as it stores weights.
class Optimizer {
 public:
  Optimizer(const Model& model, const Options& options);

  // Updates the parameters that have a gradient, and drops the gradients.
  void step(double rate);
  NamedTensors state() const;

 private:
  struct Slot {
    std::string name;
    at::Tensor parameter, momentum, variance, steps;
  };

  std::vector<Slot> slots_;
  std::string rule_;
  double momentum_, decay_;
};

}  // namespace imgnet
