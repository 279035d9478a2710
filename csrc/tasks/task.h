#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/observer.h"
#include "data/loader.h"
#include "data/trained_on.h"
#include "imgnet/prediction.h"
#include "models/precision.h"
#include "tasks/metrics.h"

namespace imgnet {

class Labelling;
class Task;

// A model, and all else that prediction needs.
struct TrainedModel {
  std::shared_ptr<Model> model;
  const Task* task = nullptr;
  Json architecture;
  std::vector<std::string> classes;
  Preprocessing preprocessing;
  double threshold = 0.5;  // its task says what it means
  TrainedOn trained_on = {};
  std::map<int64_t, double> class_thresholds = {};  // by label, for those that have their own
  Precision precision = Precision::fp32;            // of its scores, where the model can leave fp32
  Precision step_precision = Precision::fp32;       // in training
};

enum class LossKind : uint8_t { cross_entropy, squared_error, margin };

struct LossPlan {
  LossKind kind = LossKind::cross_entropy;
  double smoothing = 0;
  bool balance = false;  // learn as if the classes were equally common
};

// The mean loss of a training batch.
using Loss = std::function<at::Tensor(const Outputs&, const Batch&)>;

// What a run of a task takes where the user has not said.
struct TaskDefaults {
  std::string model;
  std::string recipe;                    // for images of any size; empty where the size decides
  std::string transfer_recipe;           // that pretrained weights bring, which first fits a head; or empty
  std::optional<double> images_to_show;  // in all epochs together; none where their size decides
  std::string labels;                    // what it learns from, in a word
  bool has_rival_classes = true;         // of which a common one can crowd out a rare one
};

// A row of predictions.csv.
struct Comparison {
  int64_t sample;
  std::string label;
  Prediction found, truth;
};

// What is to be learnt from images. It owns the meaning of the targets, and of a model's rows of outputs. The
// loop, the engine and the files ask it, and know of no task in particular. It has no state.
class Task {
 public:
  virtual ~Task() = default;

  virtual std::string name() const = 0;
  virtual TaskDefaults defaults() const = 0;
  // Itself, if it is one.
  virtual const Labelling* labelling() const { return nullptr; }
  virtual bool finds_objects() const { return false; }
  // Each of these throws if it does not hold.
  virtual void check_trainable(const Dataset& dataset) const = 0;
  virtual void check_classes(const std::vector<std::string>& classes, double threshold) const = 0;
  // What bears on the scores of that data.
  virtual std::vector<std::string> warnings(const Dataset& /*dataset*/) const { return {}; }

  virtual Targets targets(const Dataset& dataset) const = 0;
  // Sets the batch's extras.
  virtual void complete(Batch& /*batch*/, uint64_t /*seed*/, int64_t /*epoch*/) const {}
  virtual Loss loss(const LossPlan& plan, const Dataset& dataset, c10::Device device) const = 0;

  // For each image of a training batch, its label if the outputs are right, and else another.
  virtual at::Tensor chosen(const Outputs& outputs, const Batch& batch) const;

  // Makes the confidences come true on validation data. `val_outputs` are the model's for it, or undefined;
  // the same is returned for the calibrated model.
  virtual at::Tensor calibrate(const TrainedModel& /*trained*/, const Dataset& /*decoded*/,
                               const Loader& /*loader*/, bool /*balanced*/, at::Tensor val_outputs,
                               Observer& /*observer*/) const {
    return val_outputs;
  }

  // What that costs beyond the final scores, in images scored.
  virtual double calibration_cost(const Dataset& /*dataset*/) const { return 0; }

  // Sets the thresholds that suit held-out images best, if the task has any to choose.
  virtual void choose_thresholds(const at::Tensor& /*outputs*/, const Pass& /*pass*/,
                                 TrainedModel& /*trained*/) const {}

  // From a row of outputs for each image of a pass, which is not empty: an epoch's figures, and all of them,
  // under the model's threshold.
  virtual Metrics measure(const at::Tensor& outputs, const Pass& pass) const = 0;
  virtual Json full_metrics(const at::Tensor& outputs, const Pass& pass, const TrainedModel& trained,
                            const Dataset& dataset) const = 0;

  // For each row, by how much its logits must move to change what is given; undefined if the task cannot say.
  virtual at::Tensor margins(const at::Tensor& /*outputs*/, const TrainedModel& /*trained*/) const {
    return {};
  }

  // From rows on the CPU. Boxes are shares of the sides.
  virtual std::vector<Prediction> decode(const at::Tensor& outputs, const TrainedModel& trained) const = 0;
  // What was found beside what is true; by default, once for each image.
  virtual std::vector<Comparison> compare(const at::Tensor& outputs, const Pass& pass,
                                          const TrainedModel& trained, const Dataset& dataset) const;

  // What a sample's and a prediction's labels are, in the run's tables.
  virtual std::string label_text(const Dataset& dataset, const Sample& sample) const {
    return dataset.name_of(sample);
  }
  virtual std::vector<std::string> labels(const Prediction& prediction) const;
  // The columns and fields that its answers add to a label and a confidence. Boxes get that many decimals.
  virtual std::vector<std::string> columns() const { return {}; }
  virtual std::vector<std::string> cells(const Prediction& /*prediction*/, int /*decimals*/) const {
    return {};
  }
  virtual Json fields(const Prediction& /*prediction*/) const { return Json::object(); }
};

// For people to read. In tables and JSON, an image that shows nothing has an empty label.
inline std::string shown_label(const std::string& label) { return label.empty() ? "(nothing)" : label; }

// An unknown name is an error. There are two kinds of detection, of which `several_objects` chooses.
const Task& task_named(const std::string& name, bool several_objects = false);
inline const Task& task_of(const Dataset& dataset) { return task_named(dataset.task); }

// The one that learns that data by default.
inline const Task& usual_task(const Dataset& dataset) {
  return task_named(dataset.task, dataset.most_targets() > 1);
}

// Throws unless the data's labels are of the kind that one of the tasks learns from. `model` names what is to
// take them.
void check_suits(const Dataset& dataset, const std::vector<std::string>& tasks, const std::string& model);

}  // namespace imgnet
