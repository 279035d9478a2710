#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

namespace imgnet {

// How the cells of a column of labels are to be read, which only the whole column shows.
class LabelCells {
 public:
  // `cells` are all of the column's. With `whole`, spaces and commas are never taken to part labels.
  LabelCells(const std::vector<std::string>& cells, const std::string& heading, bool whole);

  // None for a gap.
  std::vector<std::string> labels_in(const std::string& cell) const;

 private:
  const char* separators_ = ";|";
  bool lists_ = false;
  std::set<std::string> gaps_;
};

// For 1 and 0, true and false, or yes and no. An empty cell is false.
std::optional<bool> as_mark(const std::string& cell);

}  // namespace imgnet
