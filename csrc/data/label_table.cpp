#include "data/label_table.h"

#include <algorithm>

#include "base/random.h"
#include "base/text.h"
#include "data/layout.h"

namespace imgnet {
namespace {

std::vector<std::string> words_of(const std::string& text, const char* separators) {
  std::vector<std::string> words;
  for (size_t end = 0, start = 0; (start = text.find_first_not_of(separators, end)) != std::string::npos;) {
    end = text.find_first_of(separators, start);
    words.push_back(text.substr(start, end - start));
  }
  return words;
}

std::optional<bool> as_mark(const std::string& cell) {
  const std::string word = lowercase(without_zero_fraction(cell));
  if (word == "1" || word == "true") return true;
  if (word.empty() || word == "0" || word == "false") return false;
  return {};
}

}  // namespace

std::optional<Split> split_of_table(const fs::path& path) {
  std::set<Split> named;
  for (const std::string& word : words_of(path.stem(), "_-. ")) {
    if (const auto split = split_of_folder(word)) named.insert(*split);
  }
  return named.size() == 1 ? std::optional(*named.begin()) : std::nullopt;
}

LabelTable::LabelTable(IdTable table, const Options& options)
    : table_(std::move(table)),
      splits_(table_.column({"split", "subset", "set"})),
      named_split_(split_of_table(table_.path)) {
  if (options["group"] != "none") groups_ = table_.column({options.text("group")});
  // A column called "set" can hold anything, so its values must show that it means splits.
  const auto names_split = [&](const CsvRow& row) { return split_of_folder(row[*splits_]).has_value(); };
  if (splits_ && std::ranges::none_of(table_.rows, names_split)) splits_.reset();
  find_labels(options.text("label_column"));
  for (size_t i = 0; labels_ && i < table_.rows.size(); ++i) whole_cells_.insert(table_.rows[i][*labels_]);
}

void LabelTable::find_labels(const std::string& chosen) {
  const std::vector<std::string> usual{"label", "labels", "class", "class name", "category", "target"};
  labels_ = table_.column(chosen == "auto" ? usual : std::vector{chosen});
  if (labels_) return;
  std::vector<size_t> others;
  for (size_t column = 0; column < table_.width; ++column) {
    const bool headed = table_.header.empty() ||
                        !(table_.header[column].empty() || table_.header[column].starts_with("Unnamed"));
    const bool filled =
        std::ranges::any_of(table_.rows, [&](const CsvRow& row) { return !row[column].empty(); });
    if (column != table_.ids && column != splits_ && column != groups_ && headed && filled)
      others.push_back(column);
  }
  const auto holds_marks = [&](size_t column) {
    return std::ranges::all_of(table_.rows,
                               [&](const CsvRow& row) { return as_mark(row[column]).has_value(); });
  };
  if (chosen == "auto" && others.size() == 1) {
    labels_ = others.front();
  } else if (chosen == "auto" && !others.empty() && !table_.header.empty() &&
             std::ranges::all_of(others, holds_marks)) {
    class_columns_ = std::move(others);
  } else {
    throw UnsuitableTable(
        "cannot tell which column of {} holds the labels ({}).\nHead it \"label\", or name it with "
        "--label-column.",
        table_.path.string(),
        table_.header.empty() ? "it has no header" : "it has: " + listing(table_.header));
  }
}

std::string LabelTable::label_heading() const {
  return labels_ && !table_.header.empty() ? lowercase(table_.header[*labels_]) : "";
}

std::vector<std::string> LabelTable::labels_in(const CsvRow& row) const {
  std::vector<std::string> labels;
  for (const size_t column : class_columns_) {
    if (as_mark(row[column]) == true) labels.push_back(table_.header[column]);
  }
  if (!labels_) return labels;
  const std::string& cell = row[*labels_];
  // "golden retriever" is one label; "cat dog" is two, where each is also a label by itself.
  labels = words_of(cell, " ,+&/[]'");
  const auto stands_alone = [&](const std::string& word) { return whole_cells_.contains(word); };
  if (std::ranges::count_if(labels, stands_alone) < 2 && label_heading() != "tags")
    labels = words_of(cell, ";|");
  if (labels.size() < 2) labels.assign(cell.empty() ? 0 : 1, cell);
  for (size_t column = table_.width; *labels_ + 1 == table_.width && column < row.cells.size(); ++column)
    labels.push_back(row[column]);
  return labels;
}

std::string LabelTable::label(const CsvRow& row) const {
  const std::vector<std::string> labels = labels_in(row);
  if (labels.size() > 1) {
    throw Error("{}, line {}: {} has several labels ({}).\nimgnet learns one label an image.",
                table_.path.string(), row.line, row[table_.ids], listing(labels));
  }
  static const std::set<std::string> blanks{"NaN", "nan", "NA", "N/A", "n/a", "#N/A", "NULL", "null"};
  if (labels.empty() || blanks.contains(labels[0])) return "";
  if (as_utf8(labels[0]) != labels[0])
    throw Error("{}, line {}, is not UTF-8 text.\nSave the file as CSV UTF-8.", table_.path.string(),
                row.line);
  return without_zero_fraction(labels[0]);
}

std::optional<Split> LabelTable::split(const CsvRow& row) const {
  if (!splits_ || row[*splits_].empty()) return named_split_;
  if (const auto split = split_of_folder(row[*splits_])) return split;
  throw Error("{}, line {}: a split is train, val or test, not \"{}\".", table_.path.string(), row.line,
              row[*splits_]);
}

uint64_t LabelTable::group(const CsvRow& row) const {
  return groups_ ? hash_text(lowercase(row[*groups_])) : 0;
}

}  // namespace imgnet
