#pragma once

#include "base/options.h"
#include "data/splits.h"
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

  Placement placement() const;
  int threads() const;
  // A path or a hub name; none to start from scratch.
  std::optional<std::string> starting_weights() const;
  // Takes over the options that follow from those weights.
  void adopt(const Pretrained& pretrained);

  // Throws for whatever can be seen to fail without the images.
  InputPlan plan_input(const Dataset& found, const Pretrained* pretrained, const FallbackDecoder& fallback);
  PixelFormat input_format(const Dataset& found, const FallbackDecoder& fallback) const;
  SplitPlan plan_splits(const Dataset& decoded);
  // Once the data is split. Adds a note or a warning where a choice may surprise.
  ModelPlan plan_model(Dataset& decoded);
  void plan_precision(const Model& model);

  bool fits_head() const;
  // Decides whether to fine-tune, given how the head scores on validation data. Returns a line for the user,
  // if it was open.
  std::optional<std::string> plan_tuning(const Dataset& decoded, const Metrics& head);
  // The seconds for the whole run, if its length is still to be fitted to them.
  std::optional<double> time_limit() const;
  void set_length(Length length);

  // While the length is open, it has one epoch.
  TrainingPlan training() const;
  // What will be trained, in a line.
  std::string describe() const;
  const Options& options() const { return options_; }

 private:
  void settle(const std::string& name, const Json& value);
  void agree();
  void check_combination(const Dataset& found) const;
  void check_memory(const Model& model, ImageShape shape, const Dataset& found) const;
  void note_limits(Dataset& decoded) const;

  const Task& task_;
  ProcessGroup processes_;
  Options options_;
};

// `options` must have none of its own left on auto.
Augmentation augmentation_of(const Options& options);

}  // namespace imgnet
