#include "infer/rows.h"

#include <fmt/ranges.h>

#include "base/csv.h"
#include "base/errors.h"
#include "base/text.h"

namespace imgnet {
namespace {

// JSON escapes the other control characters by itself, and has no \x for delete.
std::string json_line(const Json& row) { return printable(to_text(row), "\x7f") + '\n'; }

}  // namespace

RowFormat::RowFormat(const TrainedModel& trained, std::string form, bool probabilities, bool counts,
                     bool frames)
    : form_(std::move(form)), task_(trained.task), frames_(frames) {
  if (counts && !task_->finds_objects())
    throw UsageError("--count is for a detector, and this model finds no boxes.");
  if (counts && probabilities) throw UsageError("choose one of --count and --probabilities.");
  if (probabilities) classes_ = trained.classes;
  if (counts) counted_ = trained.classes;
}

std::string RowFormat::header() const {
  if (form_ != "csv") return "";
  std::vector<std::string> cells = counted_;
  if (counted_.empty()) {
    cells = {"label", "confidence"};
    std::ranges::move(task_->columns(), std::back_inserter(cells));
    cells.insert(cells.end(), classes_.begin(), classes_.end());
  }
  if (frames_) cells.insert(cells.begin(), "frame");
  cells.insert(cells.begin(), "path");
  return csv_line(cells);
}

std::string RowFormat::row(const fs::path& path, const Prediction& prediction,
                           std::optional<int64_t> frame) const {
  if (form_ == "json") return json_row(path, prediction, frame);
  if (!counted_.empty()) {
    std::vector<std::string> cells;
    const Json counts = counts_of(prediction);
    for (const auto& [name, count] : counts.items())
      cells.push_back(prediction.error.empty() ? (form_ == "csv" ? "" : name + "=") + to_text(count) : "");
    return line(path, frame, cells);
  }
  if (prediction.objects.empty()) return line(path, frame, cells_of(prediction));
  std::string lines;
  for (const Object& object : prediction.objects)
    lines += line(path, frame,
                  cells_of({object.label, object.confidence, prediction.probabilities, object.box, {}}));
  return lines;
}

std::string RowFormat::line(const fs::path& path, std::optional<int64_t> frame,
                            std::vector<std::string> cells) const {
  if (frames_) cells.insert(cells.begin(), frame ? std::to_string(*frame) : "");
  cells.insert(cells.begin(), path.native());
  if (form_ == "csv") return csv_line(cells);
  for (std::string& cell : cells) cell = printable(cell);
  return fmt::format("{}\n", fmt::join(cells, "\t"));
}

std::vector<std::string> RowFormat::cells_of(const Prediction& prediction) const {
  const bool csv = form_ == "csv";
  const bool read = prediction.error.empty();
  const auto share = [&](float value) { return fmt::format("{:.{}f}", value, csv ? 6 : 4); };
  std::vector<std::string> cells{prediction.label.value_or(""), read ? share(prediction.confidence) : ""};
  std::ranges::move(task_->cells(prediction, 1), std::back_inserter(cells));
  for (size_t i = 0; i < classes_.size() && (read || csv); ++i)
    cells.push_back(read ? (csv ? "" : classes_[i] + "=") + share(prediction.probabilities[i]) : "");
  return cells;
}

Json RowFormat::counts_of(const Prediction& prediction) const {
  Json::object_t counts;
  for (const std::string& name : counted_)
    counts.emplace_back(name, std::ranges::count(prediction.objects, name, &Object::label));
  return counts;
}

std::string RowFormat::json_row(const fs::path& path, const Prediction& prediction,
                                std::optional<int64_t> frame) const {
  Json row{{"path", path.native()}};
  if (frame) row["frame"] = *frame;
  row["label"] = prediction.label ? Json(*prediction.label) : Json();
  row["confidence"] = prediction.error.empty() ? Json(prediction.confidence) : Json();
  if (!prediction.error.empty()) {
    row["error"] = prediction.error;
    return json_line(row);
  }
  row.update(task_->fields(prediction));
  if (!counted_.empty()) row["counts"] = counts_of(prediction);
  if (prediction.familiar) row["familiar"] = *prediction.familiar;
  if (!classes_.empty()) {
    // Appended, since looking each name up would take time as the square of their number.
    auto& shares = (row["probabilities"] = Json::object()).get_ref<Json::object_t&>();
    for (size_t i = 0; i < classes_.size(); ++i)
      shares.emplace_back(classes_[i], prediction.probabilities[i]);
  }
  return json_line(row);
}

}  // namespace imgnet
