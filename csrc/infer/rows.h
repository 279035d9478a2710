#pragma once

#include "imgnet/prediction.h"
#include "store/model_file.h"

namespace imgnet {

// Predictions as lines of text.
class RowFormat {
 public:
  // `form` is text, csv or json. With `frames`, CSV and text have a column for a video's frame numbers. They
  // have a row for each object, or with `counts` one for the image, with how many it has of each class.
  RowFormat(const TrainedModel& trained, std::string form, bool probabilities, bool counts,
            bool frames = false);

  bool shows_probabilities() const { return !classes_.empty(); }
  std::string header() const;
  std::string row(const fs::path& path, const Prediction& prediction,
                  std::optional<int64_t> frame = {}) const;

 private:
  std::string line(const fs::path& path, std::optional<int64_t> frame, std::vector<std::string> cells) const;
  std::vector<std::string> cells_of(const Prediction& prediction) const;
  Json counts_of(const Prediction& prediction) const;
  std::string json_row(const fs::path& path, const Prediction& prediction,
                       std::optional<int64_t> frame) const;

  std::string form_;
  std::vector<std::string> classes_;  // whose probabilities are shown
  std::vector<std::string> counted_;
  const Task* task_;
  bool frames_;
};

}  // namespace imgnet
