#pragma once

#include <optional>

#include "base/observer.h"
#include "base/stopwatch.h"
#include "data/loader.h"
#include "store/model_file.h"
#include "train/checkpoint.h"
#include "train/run_folder.h"
#include "train/schedule.h"
#include "train/stepper.h"

namespace imgnet {

// Epoch 0, where an earlier stage has already scored it.
struct Start {
  EpochRecord record;
  at::Tensor val_outputs;
  LadderRecord ladder = {};
};

// How many training images epoch 0 is scored on.
inline size_t untrained_sample_size(ImageShape shape) {
  return std::clamp<int64_t>((1 << 24) / shape.values(), 32, 1000);
}

// Seconds for a training step and for scoring one image.
struct Pace {
  double step, scoring;
  int64_t steps_an_epoch;
  double uncached_step,
      uncached_scoring;  // how much longer each takes the first time that it sees its images
};

// A pass's results so far. They stay on the device: reading them would stall a GPU.
struct Totals {
  explicit Totals(const Pass& pass);

  void add(const at::Tensor& mean_loss, const at::Tensor& chosen, int64_t start);
  Metrics mean(const Pass& pass) const;

  at::Tensor loss_sum, predictions;
};

// The training loop. The model must be on its device.
// Without a folder, nothing is written; of several processes, only the leader has one.
class Trainer {
 public:
  // The training images in `fold` validate instead.
  Trainer(const TrainedModel& trained, const Dataset& dataset, const TrainingPlan& plan,
          const Placement& placement, const RunFolder* folder, Observer& observer,
          const std::vector<int64_t>& fold = {});

  // Trains to the last epoch, from the folder's checkpoint if any, and leaves the kept weights in the model.
  const Position& run(const std::optional<Start>& start = {});
  // Trains for about that long, and spoils the weights.
  Pace measure_pace(double seconds);

  const Loader& loader() const { return loader_; }
  // The kept weights' outputs for the validation images, from one view each, if they are at hand.
  const at::Tensor& kept_val_outputs() const { return kept_val_outputs_; }

 private:
  Pass training_pass(int64_t epoch) const;
  void resume();
  void follow_leader(const NamedTensors& tensors) const;
  Metrics measure(const at::Tensor& outputs, const Pass& pass) const;
  Start score_untrained();
  void run_epoch(int64_t epoch);
  void train_step(const Pass& pass, int64_t epoch, int64_t step);
  void record(const EpochRecord& epoch, const at::Tensor& val_outputs);
  bool has_kept() const;
  bool beats_kept(const EpochRecord& epoch) const;
  bool out_of_patience() const;
  int64_t epochs_at_chance() const;
  TensorGroups tensor_groups() const;
  void save_checkpoint();

  const TrainedModel& trained_;
  Model& model_;
  const Dataset dataset_;
  const TrainingPlan plan_;
  const RunFolder* folder_;
  Observer& observer_;
  c10::Device device_;
  ProcessGroup processes_;
  Loader loader_;
  Schedule schedule_;
  Optimizer optimizer_;
  Stepper stepper_;
  Totals totals_;
  NamedTensors kept_weights_;
  at::Tensor kept_val_outputs_;
  Position position_;
  Stopwatch since_checkpoint_;
  double seconds_to_save_ = 0;
};

}  // namespace imgnet
