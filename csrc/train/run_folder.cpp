#include "train/run_folder.h"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "base/csv.h"
#include "base/errors.h"
#include "store/model_file.h"

namespace imgnet {
namespace {

constexpr const char* checkpoint_name = "checkpoint.safetensors";
constexpr const char* config_name = "config.json";
constexpr const char* split_table_name = "split.csv";
constexpr const char* skipped_name = "skipped.csv";
constexpr const char* history_name = "history.csv";
constexpr const char* metrics_name = "metrics.json";
constexpr const char* predictions_name = "predictions.csv";
constexpr const char* trained_on_name = "trained_on.bin";

fs::path make_numbered_folder() {
  const fs::path parent = "runs";
  fs::create_directories(parent);
  int64_t last = 0;
  for (const fs::directory_entry& entry : fs::directory_iterator(parent)) {
    const std::string name = entry.path().filename().string();
    int32_t number = 0;
    if (std::from_chars(name.data(), name.data() + name.size(), number).ptr == name.data() + name.size()) {
      last = std::max<int64_t>(last, number);
    }
  }
  while (!fs::create_directory(parent / std::to_string(++last))) {
  }
  return parent / std::to_string(last);
}

void write_json(const fs::path& path, const Json& json) { replace_file(path, {to_text(json, 2), "\n"}); }

}  // namespace

RunFolder::RunFolder(const std::optional<fs::path>& path, bool resume) {
  if (resume && !path) throw UsageError("resume needs out, the folder of the run to continue.");
  try {
    created_ = !path || fs::create_directories(*path);
    path_ = path ? *path : make_numbered_folder();
    claim(resume);
  } catch (const fs::filesystem_error& error) {
    release();
    throw Error("cannot write to {}: {}.\nChoose another out folder.", path.value_or("runs").string(),
                error.code().message());
  } catch (...) {
    release();
    throw;
  }
}

RunFolder::~RunFolder() { release(); }

void RunFolder::claim(bool resume) {
  lock_ = open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (lock_ < 0 || access(path_.c_str(), W_OK) != 0) {
    throw fs::filesystem_error("", std::error_code(errno, std::generic_category()));
  }
  if (flock(lock_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    created_ = false;
    throw Error("another run is writing to {}.\nChoose another out folder.", path_.string());
  }
  const auto holds = [&](const char* name) { return fs::exists(path_ / name); };
  // A run killed before its first checkpoint leaves only its set-up files, and starts afresh.
  if (resume && (has_checkpoint() ||
                 std::ranges::none_of(std::array{model_file_name, history_name, metrics_name}, holds))) {
    return;
  }
  for (const char* name : {model_file_name, checkpoint_name, config_name, split_table_name, skipped_name,
                           history_name, metrics_name, predictions_name, "report.html"}) {
    if (!holds(name)) continue;
    throw Error("{} already holds a run ({}), which is never overwritten.\nChoose another out folder{}.",
                path_.string(), name, has_checkpoint() ? ", or continue it with --resume" : "");
  }
}

void RunFolder::release() noexcept {
  if (created_) rmdir(path_.c_str());  // succeeds only if nothing was written
  if (lock_ >= 0) close(lock_);
}

fs::path RunFolder::model_file() const { return path_ / model_file_name; }
fs::path RunFolder::checkpoint_file() const { return path_ / checkpoint_name; }

fs::path RunFolder::features_file() const { return path_ / "features.partial.safetensors"; }

void RunFolder::write_setup(const Options& options, const Dataset& dataset) const {
  write_json(path_ / config_name, options.all());

  std::string table = "path,label,split\n";
  std::vector<uint64_t> digests;
  for (const Sample& sample : dataset.samples) {
    table += csv_line({sample.path, dataset.classes[sample.label], split_name(sample.split)});
    if (sample.split == Split::train) digests.push_back(sample.digest);
  }
  replace_file(path_ / split_table_name, {table});
  std::ranges::sort(digests);
  replace_file(path_ / trained_on_name,
               {{reinterpret_cast<const char*>(digests.data()), sizeof(uint64_t) * digests.size()}});

  table = "path,reason\n";
  for (const Skipped& file : dataset.skipped) table += csv_line({file.path, file.reason});
  replace_file(path_ / skipped_name, {table});
}

void RunFolder::write_predictions(const std::string& rows, bool boxes) const {
  replace_file(path_ / predictions_name,
               {"path,label,split,prediction,confidence",
                boxes ? ",x0,y0,x1,y1,true_x0,true_y0,true_x1,true_y1\n" : "\n", rows});
}

void RunFolder::write_history(const History& history) const {
  std::string header;
  std::string body;
  for (const Json& row : history_rows(history)) {
    std::vector<std::string> names;
    std::vector<std::string> values;
    for (const auto& [name, value] : row.items()) {
      names.push_back(name);
      values.push_back(value.is_null() ? "" : to_text(value));
    }
    header = fmt::format("{}\n", fmt::join(names, ","));
    body += fmt::format("{}\n", fmt::join(values, ","));
  }
  replace_file(path_ / history_name, {header, body});
}

void RunFolder::write_metrics(const Json& metrics) const { write_json(path_ / metrics_name, metrics); }

Options resumed_options(const fs::path& folder, const Options& given) {
  std::error_code none;
  if (!fs::exists(folder / config_name, none)) return given;
  Options options = Options::from_file(folder / config_name);
  for (const auto& [name, value] : given.given().items()) {
    const bool fitted_to_time = options["time"] > 0 && (name == "epochs" || name == "steps");
    if (Options::declarations()[name].contains("of_the_machine")) {
      options.set(name, value);
    } else if (value != "auto" && !fitted_to_time && value != options[name]) {
      throw Error(
          "cannot resume {}: it has {} {}, not {}.\nLeave the option out, or choose a new out folder.",
          folder.string(), name, to_text(options[name]), to_text(value));
    }
  }
  return options;
}

std::vector<uint64_t> read_trained_on(const fs::path& run) {
  const fs::path file = (run.filename() == model_file_name ? run.parent_path() : run) / trained_on_name;
  std::error_code none;
  if (!fs::exists(file, none)) return {};
  const std::string bytes = read_file(file);
  std::vector<uint64_t> digests(bytes.size() / sizeof(uint64_t));
  std::copy_n(bytes.data(), sizeof(uint64_t) * digests.size(), reinterpret_cast<char*>(digests.data()));
  return digests;
}

}  // namespace imgnet
