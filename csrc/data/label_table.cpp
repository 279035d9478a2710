#include "data/label_table.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"
#include "data/split_names.h"

namespace imgnet {
namespace {

// What tables often say of an image, and is not what it shows.
bool heads_metadata(const std::string& heading) {
  static const std::set<std::string> words{"author",      "photographer", "annotator", "license", "licence",
                                           "credit",      "source",       "url",       "date",    "time",
                                           "caption",     "text",         "note",      "notes",   "comment",
                                           "description", "width",        "height",    "size",    "camera",
                                           "patient",     "subject",      "fold",      "hash",    "title"};
  return std::ranges::any_of(words_in_name(heading),
                             [](const std::string& word) { return words.contains(word); });
}

}  // namespace

std::string class_key(const std::string& name) {
  return is_whole_number(name) ? name.substr(std::min(name.find_first_not_of('0'), name.size() - 1))
                               : folded_name(name);
}

LabelTable::LabelTable(IdTable table, const ReadingOptions& options)
    : table_(std::move(table)),
      whole_cells_(!options.allows("tag") && (options.task || !options.known_classes.empty())),
      splits_(table_.column({"split", "subset", "set", "partition", "data set", "usage"})),
      named_split_(split_of_file_name(table_.path)) {
  if (options.group) groups_ = find_column(*options.group);
  // A column called "set" can hold anything, so its values must show that it means splits.
  const auto names_split = [&](const CsvRow& row) { return split_in_name(row[*splits_]).has_value(); };
  if (splits_ && std::ranges::none_of(table_.rows, names_split)) splits_.reset();
  for (size_t column = 0; column < table_.header.size(); ++column) {
    const std::vector<std::string> words = words_in_name(table_.header[column]);
    const auto split = words.size() > 1 && words[0] == "is" ? split_in_name(words[1]) : std::nullopt;
    if (split && holds_marks(column)) split_marks_.emplace_back(column, *split);
  }
}

std::optional<size_t> LabelTable::find_column(const std::string& name) const {
  if (const auto headed = table_.column({name})) return headed;
  const size_t number = is_whole_number(name) && name.size() < 7 ? std::stoul(name) : 0;
  return number >= 1 && number <= table_.width && number - 1 != table_.ids ? std::optional(number - 1)
                                                                           : std::nullopt;
}

std::string LabelTable::name_of(size_t column) const {
  return column < table_.header.size() ? table_.header[column] : std::to_string(column + 1);
}

std::vector<std::string> LabelTable::cells_of(size_t column) const {
  std::vector<std::string> cells(table_.rows.size());
  std::ranges::transform(table_.rows, cells.begin(), [&](const CsvRow& row) { return row[column]; });
  return cells;
}

bool LabelTable::holds_marks(size_t column) const {
  return std::ranges::all_of(table_.rows,
                             [&](const CsvRow& row) { return as_mark(row[column]).has_value(); });
}

std::vector<size_t> LabelTable::other_columns() const {
  std::vector<size_t> others;
  for (size_t column = 0; column < table_.width; ++column) {
    const bool headed = !name_of(column).empty() && !name_of(column).starts_with("Unnamed");
    const bool filled =
        std::ranges::any_of(table_.rows, [&](const CsvRow& row) { return !row[column].empty(); });
    const bool marks_split = std::ranges::count(split_marks_, column, &std::pair<size_t, Split>::first) > 0;
    if (column != table_.ids && column != splits_ && column != groups_ && !marks_split && headed && filled)
      others.push_back(column);
  }
  return others;
}

std::vector<LabelTable::Choice> LabelTable::choices(const std::vector<std::string>& classes) const {
  const std::vector<std::string> usual{"label",   "labels",   "class",  "class name",
                                       "classes", "category", "target", "tags"};
  std::set<std::string> keys;
  for (const std::string& name : classes) keys.insert(class_key(name));
  const auto has_those = [&](size_t column) {
    return !keys.empty() && std::ranges::all_of(table_.rows, [&](const CsvRow& row) {
      return keys.contains(class_key(row[column]));
    });
  };
  if (const auto headed = table_.column(usual)) return {{name_of(*headed), Standing::sure}};
  const std::vector<size_t> others = other_columns();
  if (std::ranges::count_if(others, has_those) == 1)
    return {{name_of(*std::ranges::find_if(others, has_those)), Standing::sure}};

  std::vector<Choice> found;
  std::vector<std::string> marked;
  for (const size_t column : others) {
    const std::vector<std::string> cells = cells_of(column);
    const size_t kinds = std::set(cells.begin(), cells.end()).size();
    const bool categories = kinds > 1 && 2 * kinds <= cells.size();
    if (others.size() == 1) {
      const bool telling = categories && !heads_metadata(name_of(column)) && !is_whole_number(cells.front());
      return {{name_of(column), telling ? Standing::sure : Standing::fallback}};
    }
    if (!table_.header.empty() && holds_marks(column)) {
      marked.push_back(name_of(column));
    } else if (categories || cells.size() < 20) {
      found.push_back({name_of(column), Standing::doubtful});
    }
  }
  if (marked.empty()) return found;
  const Choice marks{fmt::format("{}", fmt::join(marked, ",")),
                     marked.size() == others.size() ? Standing::fallback : Standing::doubtful};
  found.insert(found.begin(), marks);
  return found;
}

bool LabelTable::choose(const std::string& name) {
  labels_.clear();
  cells_.reset();
  for (const std::string& part : find_column(name) ? std::vector{name} : words_of(name, ",")) {
    const std::optional<size_t> column = find_column(part);
    if (!column) return false;
    labels_.push_back(*column);
  }
  if (labels_.size() > 1 && std::ranges::all_of(labels_, [&](size_t column) { return holds_marks(column); }))
    return true;
  std::vector<std::string> cells;
  for (const size_t column : labels_) std::ranges::move(cells_of(column), std::back_inserter(cells));
  if (!labels_.empty()) cells_.emplace(cells, lowercase(name_of(labels_.front())), whole_cells_);
  return !labels_.empty();
}

std::vector<std::string> LabelTable::labels(const CsvRow& row) const {
  std::vector<std::string> found;
  for (const size_t column : labels_) {
    if (!cells_ && as_mark(row[column]) == true) found.push_back(name_of(column));
    // The last column runs on, where its list was not quoted.
    const size_t end = column + 1 == table_.width ? std::max(table_.width, row.cells.size()) : column + 1;
    for (size_t i = column; cells_ && i < end; ++i)
      std::ranges::move(cells_->labels_in(row[i]), std::back_inserter(found));
  }
  if (std::ranges::any_of(found, [](const std::string& label) { return as_utf8(label) != label; }))
    throw Error("{}, line {}, is not UTF-8 text.\nSave the file as CSV UTF-8.", table_.path.string(),
                row.line);
  return found;
}

std::optional<Split> LabelTable::split(const CsvRow& row) const {
  for (const auto& [column, split] : split_marks_) {
    if (as_mark(row[column]) == true) return split;
  }
  if (!split_marks_.empty()) return split_marks_.front().second == Split::train ? Split::test : Split::train;
  if (!splits_ || row[*splits_].empty()) return named_split_;
  if (const auto split = split_in_name(row[*splits_])) return split;
  throw Error("{}, line {}: a split is train, val or test, not \"{}\".", table_.path.string(), row.line,
              row[*splits_]);
}

}  // namespace imgnet
