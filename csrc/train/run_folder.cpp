#include "train/run_folder.h"

#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "base/csv.h"
#include "base/errors.h"
#include "store/model_file.h"
#include "store/safetensors.h"
#include "train/suspects.h"

namespace imgnet {
namespace {

constexpr const char* checkpoint_name = "checkpoint.safetensors";
constexpr const char* config_name = "config.json";
constexpr const char* split_table_name = "split.csv";
constexpr const char* skipped_name = "skipped.csv";
constexpr const char* history_name = "history.csv";
constexpr const char* metrics_name = "metrics.json";
constexpr const char* predictions_name = "predictions.csv";
constexpr const char* suspects_name = "suspects.csv";
constexpr const char* features_name = "features.partial.safetensors";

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

// A recipe or a user's own file has only some of the options.
bool holds_config(const fs::path& folder) {
  const fs::path file = folder / config_name;
  std::error_code none;
  if (!fs::is_regular_file(file, none)) return false;
  const Json config = Json::parse(read_file(file, 1 << 24), nullptr, false);
  const auto has = [&](const char* name) { return config.contains(name) && config[name] != "auto"; };
  return std::ranges::all_of(
      std::array{"model", "size", "epochs", "seed", "threads", "device", "precision", "keep"}, has);
}

// A run that was killed before its first checkpoint writes the same again. Any other content is someone
// else's.
void write_once(const fs::path& path, std::string_view content) {
  check_replaceable(path, "this run's file", [&] { return read_file(path, content.size() + 1) == content; });
  replace_file(path, {content});
}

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
  lock_.emplace(path_);
  const auto holds = [&](const char* name) { return fs::exists(fs::symlink_status(path_ / name)); };
  const bool continues =
      resume && holds_config(path_) &&
      (has_checkpoint() ||
       std::ranges::none_of(std::array{model_file_name, history_name, metrics_name}, holds));
  for (const char* name :
       {model_file_name, checkpoint_name, config_name, split_table_name, skipped_name, history_name,
        metrics_name, predictions_name, suspects_name, trained_on_name, "report.html"}) {
    if (continues || !holds(name)) continue;
    throw Error("{} already holds {} ({}), which is never overwritten.\nChoose another out folder{}.",
                path_.string(), holds_config(path_) ? "a run" : "a file of a run's name", name,
                has_checkpoint() && !resume ? ", or continue it with --resume" : "");
  }
  if (is_finished()) return;
  // Other files may have been put into an unfinished run.
  const auto check_start = [&](const char* name, std::string_view start) {
    check_replaceable(path_ / name, "a run's file",
                      [&] { return read_file(path_ / name, start.size()) == start; });
  };
  check_start(history_name, "epoch,train_loss,train_accuracy,val_loss");
  check_start(predictions_name, predictions_header);
  check_start(suspects_name, suspects_header);
  check_replaceable(path_ / metrics_name, "a run's file", [] { return false; });
  check_replaceable(model_file(), "a model file", [&] { return has_format(model_file(), "model"); });
  check_replaceable(features_file(), "a run's file",
                    [&] { return read_safetensors(features_file()).metadata.contains("key"); });
  remove_partial_files(path_);
}

bool RunFolder::has_begun() const { return fs::exists(path_ / config_name) || fs::exists(features_file()); }

bool RunFolder::is_finished() const { return has_checkpoint() && metrics().contains("epoch"); }

Json RunFolder::metrics() const {
  return fs::is_regular_file(path_ / metrics_name)
             ? Json::parse(read_file(path_ / metrics_name), nullptr, false)
             : Json();
}

std::vector<SplitRow> RunFolder::read_splits() const {
  std::vector<SplitRow> splits;
  if (!fs::exists(path_ / split_table_name)) return splits;
  const std::vector<CsvRow> rows = parse_csv(map_file(path_ / split_table_name).bytes()).rows;
  for (size_t i = 1; i < rows.size(); ++i)
    splits.push_back({rows[i][0], rows[i][1], split_named(rows[i][2])});
  return splits;
}

void RunFolder::release() noexcept {
  lock_.reset();
  if (created_) rmdir(path_.c_str());  // succeeds only if nothing was written
}

fs::path RunFolder::model_file() const { return path_ / model_file_name; }
fs::path RunFolder::checkpoint_file() const { return path_ / checkpoint_name; }

fs::path RunFolder::features_file() const { return path_ / features_name; }

void RunFolder::write_setup(const Options& options, const Dataset& dataset,
                            const TrainedOn& trained_on) const {
  const auto of_the_run = [](Json config) {
    for (const auto& [name, rule] : Options::declarations().items()) {
      if (rule.contains("of_the_machine")) config.erase(name);
    }
    return config;
  };
  const fs::path config = path_ / config_name;
  if (!fs::exists(config) || of_the_run(Options::from_file(config).all()) != of_the_run(options.all()))
    write_once(config, to_text(options.all(), 2) + '\n');

  std::string table = "path,label,split\n";
  for (const Sample& sample : dataset.samples) {
    if (sample.split != Split::unused)
      table +=
          csv_line({sample.path, task_of(dataset).label_text(dataset, sample), split_name(sample.split)});
  }
  write_once(path_ / split_table_name, table);
  const std::vector<uint64_t> digests = trained_on.digests_at(dataset.format());
  write_once(path_ / trained_on_name,
             {reinterpret_cast<const char*>(digests.data()), sizeof(uint64_t) * digests.size()});

  table = "path,reason\n";
  for (const Skipped& file : dataset.skipped) table += csv_line({file.path, file.reason});
  write_once(path_ / skipped_name, table);
}

void RunFolder::write_predictions(const std::string& table) const {
  replace_file(path_ / predictions_name, {table});
}

void RunFolder::write_suspects(const std::string& table) const {
  replace_file(path_ / suspects_name, {table});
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
  if (!holds_config(folder)) return given;
  Options options = Options::from_file(folder / config_name);
  for (const auto& [name, rule] : Options::declarations().items()) {
    // An option that is newer than the run.
    if (!options.given().contains(name)) options.set(name, rule.value("formerly", rule["default"]));
  }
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

std::optional<Options> saved_options(const fs::path& folder) {
  return holds_config(folder) ? std::optional(Options::from_file(folder / config_name)) : std::nullopt;
}

}  // namespace imgnet
