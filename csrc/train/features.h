#pragma once

#include "base/stopwatch.h"
#include "tasks/task.h"

namespace imgnet {

// Computes each net's features of each view of each image once in a run. If there is a file, they are saved
// there now and then, and a later store goes on from them.
class FeatureStore {
 public:
  FeatureStore(fs::path file, Placement placement, Observer& observer);

  // What a model's features depend on besides the model's nets and the images.
  struct Source {
    std::string weights;  // what the last net has been given, and how far it has been tuned
    std::string views;
  };
  // A row for each of those samples, on the CPU: the mean over the views.
  at::Tensor rows(const TrainedModel& trained, const Source& source, const Dataset& decoded,
                  const std::vector<int64_t>& samples);
  void save();

 private:
  struct Table {
    std::vector<at::Tensor> chunks;
    std::vector<int64_t> samples;
  };

  void complete(Table& table, const Loader& loader, const std::vector<int64_t>& samples,
                const std::function<at::Tensor(const Batch&)>& compute);

  fs::path file_;
  Placement placement_;
  Observer& observer_;
  std::map<std::string, Table> tables_;
  Stopwatch since_saved_;
};

}  // namespace imgnet
