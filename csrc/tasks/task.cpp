#include "tasks/task.h"

#include "tasks/classification.h"
#include "tasks/detection.h"
#include "tasks/tagging.h"

namespace imgnet {

at::Tensor Task::chosen(const Outputs& outputs, const Batch& batch) const {
  return outputs.scores.detach().narrow(0, 0, batch.labels.size(0)).argmax(1);
}

std::vector<std::string> Task::labels(const Prediction& prediction) const {
  return prediction.label ? std::vector{*prediction.label} : std::vector<std::string>();
}

const Task& task_named(const std::string& name) {
  static const Classification classification;
  static const Tagging tagging;
  static const Detection detection;
  for (const Task* const task : std::initializer_list<const Task*>{&classification, &tagging, &detection}) {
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
