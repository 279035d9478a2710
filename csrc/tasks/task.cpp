#include "tasks/task.h"

#include "tasks/classification.h"
#include "tasks/multi_detection.h"
#include "tasks/single_detection.h"
#include "tasks/tagging.h"

namespace imgnet {

at::Tensor Task::chosen(const Outputs& outputs, const Batch& batch) const {
  return outputs.scores.detach().narrow(0, 0, batch.labels.size(0)).argmax(1);
}

std::vector<std::string> Task::labels(const Prediction& prediction) const {
  return prediction.label ? std::vector{*prediction.label} : std::vector<std::string>();
}

std::vector<Comparison> Task::compare(const at::Tensor& outputs, const Pass& pass,
                                      const TrainedModel& trained, const Dataset& dataset) const {
  std::vector<Comparison> comparisons;
  const int64_t* index = pass.indices().const_data_ptr<int64_t>();
  for (Prediction& found : decode(outputs.cpu(), trained)) {
    const Sample& sample = dataset.samples[*index];
    Prediction truth;
    if (const Target* const main = sample.main_target()) truth.box = main->box;
    for (const Target& target : sample.targets) {
      if (target.label >= 0) truth.tags.push_back(dataset.classes[target.label]);
    }
    comparisons.push_back({*index++, label_text(dataset, sample), std::move(found), std::move(truth)});
  }
  return comparisons;
}

const Task& task_named(const std::string& name, bool several_objects) {
  static const Classification classification;
  static const Tagging tagging;
  static const SingleDetection one;
  static const MultiDetection several;
  const Task* const detection = several_objects ? static_cast<const Task*>(&several) : &one;
  for (const Task* const task : std::initializer_list<const Task*>{&classification, &tagging, detection}) {
    if (task->name() == name) return *task;
  }
  throw Error("this imgnet has no task \"{}\".", name);
}

void check_suits(const Dataset& dataset, const std::vector<std::string>& tasks, const std::string& model) {
  if (std::ranges::count(tasks, dataset.task) > 0) return;
  throw Error("{} has {}, and so does not suit {}, which learns from {}.", dataset.name,
              task_of(dataset).defaults().labels, model, task_named(tasks.front()).defaults().labels);
}

}  // namespace imgnet
