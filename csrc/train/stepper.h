#pragma once

#include <memory>

#include "data/loader.h"
#include "kernels/cuda_graph.h"
#include "train/objective.h"
#include "train/optimizer.h"

namespace imgnet {

// One training step: forward, loss, backward and update. A GPU spends longer launching these nets' kernels
// than running them, so there the step is recorded once and replayed.
class Stepper {
 public:
  struct Result {
    at::Tensor loss,
        chosen;  // the mean loss and the classes chosen, for the whole batch; valid until the next step
  };

  Stepper(Model& model, const Objective& objective, Optimizer& optimizer, const Options& options, Team team);

  Result step(const Batch& batch);

 private:
  Result compute(const Batch& batch);
  Result join_shares(const Result& own, const Share& share) const;

  Model& model_;
  const Objective& objective_;
  Optimizer& optimizer_;
  Team team_;
  std::vector<at::Tensor> parameters_, statistics_;  // what a team keeps equal
  bool bf16_;
  int64_t batch_size_;
  Batch recorded_batch_{};
  Result recorded_result_;
  std::unique_ptr<kernels::Replayer> replayer_;
};

}  // namespace imgnet
