#include "tasks/task.h"

#include "tasks/classification.h"
#include "tasks/detection.h"

namespace imgnet {

const Task& task_named(const std::string& name) {
  static const Classification classification;
  static const Detection detection;
  for (const Task* const task : std::initializer_list<const Task*>{&classification, &detection}) {
    if (task->name() == name) return *task;
  }
  throw Error("this imgnet has no task \"{}\".", name);
}

void check_suits(const Dataset& dataset, const Task& task, const std::string& model) {
  if (&task_of(dataset) == &task) return;
  throw Error("{} has {}, and so does not suit {}, which learns from {}.", dataset.name,
              task_of(dataset).defaults().labels, model, task.defaults().labels);
}

}  // namespace imgnet
