#include "infer/rows.h"

#include <fmt/ranges.h>

#include <cmath>

#include "base/csv.h"
#include "base/text.h"
#include "data/layout.h"

namespace imgnet {
namespace {

// JSON escapes the other control characters by itself, and has no \x for delete.
std::string json_line(const Json& row) { return printable(to_text(row), "\x7f") + '\n'; }

}  // namespace

RowFormat::RowFormat(const Classifier& classifier, std::string form, bool probabilities, bool frames)
    : form_(std::move(form)), boxes_(classifier.finds_boxes()), frames_(frames) {
  if (probabilities) classes_ = named_classes(classifier.classes);
}

std::string RowFormat::header() const {
  if (form_ != "csv") return "";
  std::vector<std::string> cells{"path", "label", "confidence"};
  if (frames_) cells.insert(cells.begin() + 1, "frame");
  if (boxes_) cells.insert(cells.end(), {"x0", "y0", "x1", "y1"});
  cells.insert(cells.end(), classes_.begin(), classes_.end());
  return csv_line(cells);
}

std::string RowFormat::row(const fs::path& path, const Prediction& prediction,
                           std::optional<int64_t> frame) const {
  if (form_ == "json") return json_row(path, prediction, frame);
  const bool csv = form_ == "csv";
  const bool read = prediction.error.empty();
  const auto share = [&](float value) { return fmt::format("{:.{}f}", value, csv ? 6 : 4); };
  std::vector<std::string> cells{path.native(), prediction.label.value_or(""),
                                 read ? share(prediction.confidence) : ""};
  if (frames_) cells.insert(cells.begin() + 1, frame ? std::to_string(*frame) : "");
  for (int side = 0; boxes_ && side < 4; ++side)
    cells.push_back(prediction.box ? fmt::format("{:.1f}", (*prediction.box)[side]) : "");
  for (size_t i = 0; i < classes_.size() && (read || csv); ++i)
    cells.push_back(read ? (csv ? "" : classes_[i] + "=") + share(prediction.probabilities[i]) : "");
  if (csv) return csv_line(cells);
  for (std::string& cell : cells) cell = printable(cell);
  return fmt::format("{}\n", fmt::join(cells, "\t"));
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
  if (boxes_) row["box"] = nullptr;
  for (int side = 0; prediction.box && side < 4; ++side)
    row["box"].push_back(std::round(10.0 * (*prediction.box)[side]) / 10);
  if (!classes_.empty()) {
    // Appended, since looking each name up would take time as the square of their number.
    auto& shares = (row["probabilities"] = Json::object()).get_ref<Json::object_t&>();
    for (size_t i = 0; i < classes_.size(); ++i)
      shares.emplace_back(classes_[i], prediction.probabilities[i]);
  }
  return json_line(row);
}

}  // namespace imgnet
