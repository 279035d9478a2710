#pragma once

#include <memory>

#include "data/loader.h"
#include "kernels/cuda_graph.h"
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

  Stepper(const TrainedModel& trained, Loss loss, Optimizer& optimizer, const TrainingPlan& plan,
          const Placement& placement);

  Result step(const Batch& batch);

 private:
  Result compute(const Batch& batch);
  Result join_shares(const Result& own, const Share& share) const;

  Model& model_;
  const Task& task_;
  Loss loss_;
  Optimizer& optimizer_;
  ProcessGroup processes_;
  std::vector<at::Tensor> parameters_, statistics_;  // what the processes keep equal
  Precision precision_;
  int64_t batch_size_;
  Batch recorded_batch_{};
  Result recorded_result_;
  std::unique_ptr<kernels::Replayer> replayer_;
};

}  // namespace imgnet
