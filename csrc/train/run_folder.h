#pragma once

#include <optional>
#include <string>

#include "base/files.h"
#include "base/options.h"
#include "data/dataset.h"
#include "train/history.h"

namespace imgnet {

// A run's files. While it lives, no other run can take its folder.
class RunFolder {
 public:
  // With no path, makes the next numbered folder under runs/. Unless resuming, refuses one that holds a run.
  RunFolder(const std::optional<fs::path>& path, bool resume);
  RunFolder(const RunFolder&) = delete;
  RunFolder& operator=(const RunFolder&) = delete;
  ~RunFolder();

  const fs::path& path() const { return path_; }
  fs::path model_file() const;
  fs::path checkpoint_file() const;
  fs::path features_file() const;
  bool has_checkpoint() const { return fs::exists(checkpoint_file()); }

  void write_setup(const Options& options, const Dataset& dataset) const;
  void write_history(const History& history) const;
  // `rows` are the lines of prediction_rows.
  void write_predictions(const std::string& rows, bool boxes) const;
  void write_metrics(const Json& metrics) const;

 private:
  void claim(bool resume);
  void release() noexcept;

  fs::path path_;
  bool created_ = false;
  int lock_ = -1;
};

// The options of the run in `folder`, which `given` may repeat but not contradict; with no run there,
// `given`.
Options resumed_options(const fs::path& folder, const Options& given);

// The sorted digests of the images that trained the run, or the model file in a run; none if they are not at
// hand.
std::vector<uint64_t> read_trained_on(const fs::path& run);

}  // namespace imgnet
