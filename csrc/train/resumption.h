#pragma once

#include "machine/process_group.h"
#include "tasks/task.h"
#include "train/checkpoint.h"
#include "train/run_folder.h"

namespace imgnet {

// What a run that is resumed had made of its data. It may have gone by other rules than today's, or by
// starting weights that are gone.
class Resumption {
 public:
  // Only the leader has the folder.
  Resumption(const RunFolder* folder, const ProcessGroup& processes);

  const Position& position() const { return position_; }
  // Gives newly split data the run's own splits and warnings. Throws if it is not that run's data.
  void restore(Dataset& dataset, const Task& task) const;

 private:
  const RunFolder* folder_;
  ProcessGroup processes_;
  Position position_;
};

}  // namespace imgnet
