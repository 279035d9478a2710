#pragma once

#include <optional>
#include <string>

#include "base/files.h"
#include "base/locks.h"
#include "base/options.h"
#include "data/dataset.h"
#include "data/trained_on.h"
#include "train/history.h"

namespace imgnet {

// How predictions.csv begins; a task may add columns.
inline constexpr std::string_view predictions_header = "path,label,split,prediction,confidence";

struct SplitRow {
  std::string path, label;
  Split split;
};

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
  bool has_begun() const;
  bool is_finished() const;
  Json metrics() const;
  std::vector<SplitRow> read_splits() const;

  void write_setup(const Options& options, const Dataset& dataset, const TrainedOn& trained_on) const;
  void write_history(const History& history) const;
  void write_predictions(const std::string& table) const;
  void write_suspects(const std::string& table) const;
  void write_metrics(const Json& metrics) const;

 private:
  void claim(bool resume);
  void release() noexcept;

  fs::path path_;
  bool created_ = false;
  std::optional<FolderLock> lock_;
};

// The options of the run in `folder`, which `given` may repeat but not contradict; with no run there,
// `given`.
Options resumed_options(const fs::path& folder, const Options& given);

// Those of the run in `folder`, if there is one.
std::optional<Options> saved_options(const fs::path& folder);

}  // namespace imgnet
