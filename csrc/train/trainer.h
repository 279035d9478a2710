#pragma once

#include <optional>

#include "base/observer.h"
#include "base/options.h"
#include "base/stopwatch.h"
#include "data/loader.h"
#include "store/model_file.h"
#include "train/checkpoint.h"
#include "train/objective.h"
#include "train/optimizer.h"
#include "train/run_folder.h"
#include "train/schedule.h"

namespace imgnet {

// With fewer validation images than this the best epoch is mostly luck, so the last is kept.
inline constexpr int64_t fewest_to_choose_by = 20;

// The training loop. `options` must be resolved (nothing left on auto), and the model on its device.
// Without a folder, nothing is written.
class Trainer {
 public:
  Trainer(const Classifier& classifier, const Dataset& dataset, const Options& options,
          const RunFolder* folder, Observer& observer);

  // Trains to the last epoch, from the folder's checkpoint if any, and leaves the kept weights in the model.
  const Position& run();
  Metrics score_split(Split split);

 private:
  Pass training_pass(int64_t epoch) const;
  void score_untrained();
  void run_epoch(int64_t epoch);
  void train_steps(const Pass& pass, int64_t epoch);
  void record(const EpochRecord& epoch);
  int64_t epochs_at_chance() const;
  bool beats_kept(const EpochRecord& epoch) const;
  TensorGroups tensor_groups() const;
  void save_checkpoint();

  const Classifier& classifier_;
  Model& model_;
  const Dataset& dataset_;
  const Options& options_;
  const RunFolder* folder_;
  Observer& observer_;
  c10::Device device_;
  uint64_t seed_;
  Loader loader_;
  Augmentation augmentation_;
  Objective objective_;
  Schedule schedule_;
  Optimizer optimizer_;
  Totals totals_;
  NamedTensors kept_weights_;
  Position position_;
  Stopwatch since_checkpoint_;
};

}  // namespace imgnet
