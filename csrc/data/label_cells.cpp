#include "data/label_cells.h"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "base/text.h"

namespace imgnet {
namespace {

bool is_list(const std::string& cell) {
  return cell.size() >= 2 && cell.front() == '[' && cell.back() == ']';
}

std::vector<std::string> parts_of_cell(const std::string& cell, const char* separators) {
  std::vector<std::string> parts;
  for (const std::string& word : words_of(cell, separators)) {
    if (std::string part = normal_name(word); !part.empty()) parts.push_back(std::move(part));
  }
  return parts;
}

// "golden retriever" is one label. "cat dog" is two, if each is also a label by itself, or if the words come
// in many combinations and in changing places.
bool parts_labels(const std::set<std::string>& cells, const char* separators) {
  std::set<std::string> leading;
  std::set<std::string> following;
  for (const std::string& cell : cells) {
    const std::vector<std::string> parts = parts_of_cell(cell, separators);
    if (parts.size() > 1 &&
        std::ranges::count_if(parts, [&](const std::string& part) { return cells.contains(part); }) > 1)
      return true;
    for (const std::string& part : parts) (&part == parts.data() ? leading : following).insert(part);
  }
  const size_t moving =
      std::ranges::count_if(leading, [&](const std::string& word) { return following.contains(word); });
  const size_t words = leading.size() + following.size() - moving;
  return cells.size() >= words && moving > 0 && 3 * moving >= words;
}

// NA is North America among other codes, or among names if it is as common as they are. Among numbers or
// plain words it is R's gap.
bool has_na_class(const std::vector<std::string>& cells, const std::set<std::string>& distinct) {
  const auto any_other = [&](const auto& test) {
    return std::ranges::any_of(
        distinct, [&](const std::string& cell) { return cell != "NA" && !cell.empty() && test(cell); });
  };
  const auto is_capital = [](unsigned char letter) { return std::isupper(letter) != 0; };
  if (any_other([&](const std::string& cell) {
        return cell.size() > 1 && cell != "NULL" && std::ranges::all_of(cell, is_capital);
      }))
    return true;
  const bool common = 2 * std::ranges::count(cells, "NA") * distinct.size() >= cells.size();
  return common && any_other([&](const std::string& cell) { return is_capital(cell[0]); });
}

}  // namespace

LabelCells::LabelCells(const std::vector<std::string>& cells, const std::string& heading, bool whole)
    : gaps_{"", "NaN", "nan", "NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null"} {
  const std::set<std::string> distinct(cells.begin(), cells.end());
  if (has_na_class(cells, distinct)) gaps_.erase("NA");
  lists_ = std::ranges::any_of(distinct, is_list) &&
           std::ranges::all_of(
               distinct, [&](const std::string& cell) { return is_list(cell) || gaps_.contains(cell); });
  const auto any_has = [&](const char* marks) {
    return std::ranges::any_of(
        distinct, [&](const std::string& cell) { return cell.find_first_of(marks) != std::string::npos; });
  };
  if (lists_ || whole || any_has(separators_)) return;
  for (const char* separators : {",", "+", "&", "/", " "}) {
    if (!any_has(separators) || !((heading == "tags" && std::strchr(", ", *separators) != nullptr) ||
                                  parts_labels(distinct, separators)))
      continue;
    separators_ = separators;
    return;
  }
}

std::vector<std::string> LabelCells::labels_in(const std::string& cell) const {
  if (gaps_.contains(cell)) return {};
  std::vector<std::string> labels =
      lists_ ? parts_of_cell(cell.substr(1, cell.size() - 2), ",;") : parts_of_cell(cell, separators_);
  if (!lists_ && labels.size() < 2 && cell.find_first_of(separators_) == std::string::npos) labels = {cell};
  for (std::string& label : labels) {
    const bool quoted =
        lists_ && label.size() > 2 && label.find_first_of("'\"") == 0 && label.front() == label.back();
    label = without_zero_fraction(quoted ? label.substr(1, label.size() - 2) : label);
  }
  return labels;
}

std::optional<bool> as_mark(const std::string& cell) {
  double number = -1;
  const bool is_number =
      std::from_chars(cell.data(), cell.data() + cell.size(), number).ptr == cell.data() + cell.size();
  if (is_number && (number == 0 || number == 1)) return number == 1;
  const std::string word = lowercase(without_zero_fraction(cell));
  if (word == "1" || word == "true" || word == "yes") return true;
  if (word.empty() || word == "0" || word == "false" || word == "no") return false;
  return {};
}

}  // namespace imgnet
