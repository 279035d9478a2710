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
  bool has_checkpoint() const { return fs::exists(checkpoint_file()); }

  // The options of the run being resumed, which `given` may repeat but not contradict; else `given`.
  Options merge_options(const Options& given) const;

  void write_setup(const Options& options, const Dataset& dataset) const;
  void write_history(const History& history) const;
  void write_metrics(const Json& metrics) const;

 private:
  void claim(bool resume);
  void release() noexcept;

  fs::path path_;
  bool created_ = false;
  int lock_ = -1;
};

}  // namespace imgnet
