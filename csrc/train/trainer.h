#pragma once

#include <optional>

#include "base/observer.h"
#include "base/options.h"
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
  at::Tensor val_scores;
};

// How many training images epoch 0 is scored on.
inline size_t untrained_sample_size(ImageShape shape) {
  return std::clamp<int64_t>((1 << 24) / shape.values(), 32, 1000);
}

// Seconds for a training step and for scoring one image.
struct Pace {
  double step, scoring;
  int64_t steps_an_epoch;
};

// The training loop. `options` must be resolved (nothing left on auto), and the model on its device.
// Without a folder, nothing is written; in a team, only the leader has one.
class Trainer {
 public:
  Trainer(const Classifier& classifier, const Dataset& dataset, const Options& options,
          const Placement& placement, const RunFolder* folder, Observer& observer);

  // Trains to the last epoch, from the folder's checkpoint if any, and leaves the kept weights in the model.
  const Position& run(const std::optional<Start>& start = {});
  // Trains for about that long, and spoils the weights.
  Pace measure_pace(double seconds);

  Pass scoring_pass(Split split) const;
  // The kept weights' scores for the validation images, from one view each, if they are at hand.
  const at::Tensor& kept_val_scores() const { return kept_val_scores_; }

 private:
  Pass training_pass(int64_t epoch) const;
  void resume();
  void follow_leader(const NamedTensors& tensors) const;
  Start score_untrained();
  void run_epoch(int64_t epoch);
  void train_step(const Pass& pass, int64_t epoch, int64_t step);
  void record(const EpochRecord& epoch, const at::Tensor& val_scores);
  bool has_kept() const;
  bool beats_kept(const EpochRecord& epoch) const;
  bool out_of_patience() const;
  int64_t epochs_at_chance() const;
  TensorGroups tensor_groups() const;
  void save_checkpoint();

  const Classifier& classifier_;
  Model& model_;
  const Dataset& dataset_;
  const Options& options_;
  const RunFolder* folder_;
  Observer& observer_;
  c10::Device device_;
  Team team_;
  uint64_t seed_;
  bool fitted_head_;
  Loader loader_;
  Augmentation augmentation_;
  Objective objective_;
  Schedule schedule_;
  Optimizer optimizer_;
  Stepper stepper_;
  Totals totals_;
  NamedTensors kept_weights_;
  at::Tensor kept_val_scores_;
  Position position_;
  Stopwatch since_checkpoint_;
};

}  // namespace imgnet
