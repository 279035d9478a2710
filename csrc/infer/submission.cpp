#include "infer/submission.h"

#include <algorithm>

#include "base/text.h"

namespace imgnet {

namespace {

bool is_integer(std::string_view text) { return is_whole_number(text.substr(text.starts_with('-') ? 1 : 0)); }

// A sign before one word or number, as in -1 or +ve, gives a spreadsheet nothing to run.
bool is_signed_word(std::string_view text) {
  const auto plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '.' || letter == '_';
  };
  return text.find_first_of("+-") == 0 && std::ranges::all_of(text.substr(1), plain);
}

}  // namespace

Submission::Submission(const fs::path& sample, const std::vector<std::string>& files,
                       const TrainedModel& trained, bool probabilities)
    : task_(trained.task) {
  const ImageIndex index(files);
  table_ = IdTable::read(sample, index, Guards::kept);
  for (const CsvRow& row : table_.rows) {
    const std::string id = unguarded(row[table_.ids]);
    const std::vector<size_t> found = index.find(id);
    if (found.size() > 1) {
      throw Error("{}, line {}: {} could be {} or {}.\nGive only the folder of the test images.",
                  sample.string(), row.line, id, files[found[0]], files[found[1]]);
    }
    files_.push_back(found.empty() ? fmt::format("<no image has the id {}>", id) : files[found[0]]);
  }
  for (size_t column = 0; column < table_.width; ++column)
    fillers_.push_back(column == table_.ids ? nullptr : filler_for(column, trained.classes, probabilities));
}

Submission::Filler Submission::filler_for(size_t column, const std::vector<std::string>& classes,
                                          bool probabilities) const {
  const auto probability_of = [](size_t label) {
    return
        [=](const Prediction& prediction) { return fmt::format("{:.6g}", prediction.probabilities[label]); };
  };
  const auto place_of = [&](const std::string& cell) -> size_t {
    const std::string name = unguarded(cell);
    auto found = std::ranges::find(classes, name);
    if (found == classes.end()) found = std::ranges::find(classes, lowercase(name), lowercase);
    return found - classes.begin();
  };
  const std::string heading = column < table_.header.size() ? table_.header[column] : "";
  if (place_of(heading) < classes.size()) return probability_of(place_of(heading));
  if (table_.width > 2) {
    throw Error("{} has a column \"{}\", which is no class of the model (it has: {}).", table_.path.string(),
                heading, listing(classes));
  }
  // The sample's own values show what is wanted.
  const auto all_are = [&](const auto& kind) {
    return std::ranges::all_of(table_.rows, [&](const CsvRow& row) { return kind(row[column]); });
  };
  const auto is_class = [&](const std::string& cell) { return place_of(cell) < classes.size(); };
  const auto is_number = [](const std::string& cell) {
    return !cell.empty() && cell.find_first_not_of("0123456789.,e-") == std::string::npos;
  };
  std::vector<std::string> answers;  // for each class
  if (all_are(is_class) || !all_are(is_number) ||
      (std::ranges::all_of(classes, is_integer) && all_are(is_integer))) {
    for (const std::string& name : classes) answers.push_back(is_signed_word(name) ? name : guarded(name));
    for (const CsvRow& row : table_.rows) {
      if (is_class(row[column])) answers[place_of(row[column])] = row[column];
    }
  } else if (all_are(is_integer)) {
    for (size_t label = 0; label < classes.size(); ++label) answers.push_back(std::to_string(label));
  }
  if (!answers.empty() && !probabilities) {
    // Several labels are parted as in the sample, or else by spaces.
    char mark = ' ';
    for (const char other : {';', '|'})
      mark = all_are([&](const std::string& cell) { return cell.find(other) == std::string::npos; }) ? mark
                                                                                                     : other;
    return [=, task = task_](const Prediction& prediction) {
      std::string cell;
      for (const std::string& label : task->labels(prediction))
        cell.append(cell.empty() ? 0 : 1, mark)
            .append(answers[std::ranges::find(classes, label) - classes.begin()]);
      return cell;
    };
  }
  if (classes.size() == 2) return probability_of(1);
  throw Error(
      "{} wants one probability for each image, but the model has {} classes.\nHead that column with a "
      "class's name.",
      table_.path.string(), classes.size());
}

std::string Submission::header() const {
  return table_.header.empty() ? "" : exact_csv_line(table_.header, table_.separator);
}

std::string Submission::row(size_t number, const Prediction& prediction) const {
  std::vector<std::string> cells;
  cells.reserve(fillers_.size());
  for (const Filler& filler : fillers_)
    cells.push_back(!filler                    ? table_.rows[number][table_.ids]
                    : prediction.error.empty() ? filler(prediction)
                                               : "");
  return exact_csv_line(cells, table_.separator);
}

}  // namespace imgnet
