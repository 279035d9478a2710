#pragma once

#include <functional>

#include "data/id_table.h"
#include "tasks/task.h"

namespace imgnet {

// Results with the ids, order and columns of a competition's sample file.
class Submission {
 public:
  // With `probabilities`, a lone column gets a probability whatever the sample has there.
  Submission(const fs::path& sample, const std::vector<std::string>& files, const TrainedModel& trained,
             bool probabilities);

  // The image of each row. Where none has the id, a path that cannot be read.
  const std::vector<std::string>& files() const { return files_; }
  std::string header() const;
  std::string row(size_t number, const Prediction& prediction) const;

 private:
  using Filler = std::function<std::string(const Prediction&)>;
  Filler filler_for(size_t column, const std::vector<std::string>& classes, bool probabilities) const;

  const Task* task_;
  IdTable table_;
  std::vector<std::string> files_;
  std::vector<Filler> fillers_;
};

}  // namespace imgnet
