#pragma once

#include <set>

#include "base/options.h"
#include "data/splits.h"
#include "models/registry.h"
#include "store/pretrained.h"
#include "train/plan.h"

namespace imgnet {

// The tasks that the options' model can learn; empty where they name none.
std::vector<std::string> possible_tasks(const Options& options);

// The recipe for data that comes with none.
std::string choose_recipe(const Dataset& dataset, const FallbackDecoder& fallback);

// The one place that reads a run's options, and decides what `auto` becomes. Its steps come in this order,
// each as soon as what it depends on is known. Every process ends with the leader's decisions.
class Planner {
 public:
  Planner(const Options& given, const Dataset& found, ProcessGroup processes = {});

  const Task& task() const { return *task_; }
  Placement placement() const;
  int threads() const;
  // A path or a hub name; none to start from scratch.
  std::optional<std::string> starting_weights() const;
  // Takes over the options that follow from those weights.
  void adopt(const Pretrained& pretrained, const Dataset& found);

  // Throws for whatever can be seen to fail without the images.
  InputPlan plan_input(const Dataset& found, const Pretrained* pretrained, const FallbackDecoder& fallback);
  PixelFormat input_format(const Dataset& found, const FallbackDecoder& fallback) const;
  SplitPlan plan_splits(const Dataset& decoded);
  // Once the data is split. Adds a note or a warning where a choice may surprise.
  void plan_model(Dataset& decoded);

  bool fits_head() const;
  // Whether the ladder may choose that option.
  bool is_open(const std::string& name) const { return open_.contains(name); }
  // Whether there is time, or a GPU, for more than a better backbone.
  bool climbs_high() const;
  int64_t most_head_images() const;
  // For one rung of the ladder, and a head that is fitted on that many images.
  Planner changed(const Json& changes) const;
  void plan_head(const Dataset& decoded, int64_t images);
  // Fine-tuning may show images as these views do, since they did the head no harm.
  void allow_augmentation(const std::string& views);

  ModelPlan model() const;
  int64_t map_cache_bytes() const;
  Precision plan_precision(const Model& model);
  // Decides whether to fine-tune, given the head's score on that many images. With a time limit the length
  // may stay open.
  void plan_tuning(const Dataset& decoded, double score, int64_t judged);
  // The seconds for the whole run, if its length is still to be fitted to them.
  std::optional<double> time_limit() const;
  // Spends a long time limit on a larger net, where the widths are open. Returns whether it has changed.
  bool grow_net(const Dataset& decoded, Length affordable);
  void set_length(Length length);

  // While the length is open, it has one epoch.
  TrainingPlan training() const;
  // What will be trained, in a few words and in a line.
  std::string describe_model() const;
  std::string describe() const;
  const Options& options() const { return options_; }

 private:
  void settle(const std::string& name, const Json& value);
  void agree();
  void follow_weights(const std::string& model, const Dataset& found);
  double detector_seconds() const;
  void plan_detector(const Dataset& decoded, const DetectorCost& cost);
  void check_combination(const Dataset& found) const;
  void check_memory(const Model& model, ImageShape shape, const Dataset& found) const;
  void note_limits(Dataset& decoded) const;

  const Task* task_;
  ProcessGroup processes_;
  Options options_, given_;
  std::set<std::string> open_;
};

// `options` must have none of its own left on auto.
Augmentation augmentation_of(const Options& options);

}  // namespace imgnet
