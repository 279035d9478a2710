#pragma once

#include <string>
#include <vector>

#include "models/model.h"
#include "train/plan.h"

namespace imgnet {

// SGD, Adam or AdamW, as in torch.optim, in fused steps; or Muon for the filters, with AdamW for the rest.
// Its state is named tensors, so a checkpoint stores it as it stores weights.
class Optimizer {
 public:
  Optimizer(const NamedTensors& state, const OptimizerPlan& plan);

  void set_rate(double rate);
  // Updates the parameters that have a gradient, and drops the gradients.
  void step();
  NamedTensors state() const;

 private:
  struct Slot {
    std::string name;
    at::Tensor parameter, momentum, variance, steps;
    bool muon = false, in_backbone = false;
  };

  void step(bool in_backbone, const at::Tensor& rate);

  std::vector<Slot> slots_;
  OptimizerPlan plan_;
  at::Tensor rate_;  // on the parameters' device, where a replayed step can read it
};

}  // namespace imgnet
