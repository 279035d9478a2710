#pragma once

#include "imgnet/prediction.h"
#include "store/model_file.h"

namespace imgnet {

// Predictions as lines of text.
class RowFormat {
 public:
  // `form` is text, csv or json. With `frames`, CSV and text have a column for a video's frame numbers.
  RowFormat(const TrainedModel& trained, std::string form, bool probabilities, bool frames = false);

  bool shows_probabilities() const { return !classes_.empty(); }
  std::string header() const;
  std::string row(const fs::path& path, const Prediction& prediction,
                  std::optional<int64_t> frame = {}) const;

 private:
  std::string json_row(const fs::path& path, const Prediction& prediction,
                       std::optional<int64_t> frame) const;

  std::string form_;
  std::vector<std::string> classes_;  // whose probabilities are shown
  const Task* task_;
  bool frames_;
};

}  // namespace imgnet
