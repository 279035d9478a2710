#pragma once

#include "data/id_table.h"
#include "data/label_cells.h"
#include "data/manifest.h"

namespace imgnet {

// What one table says of its images' labels, splits and groups.
class LabelTable {
 public:
  // One column of labels, or several of ones and zeros.
  struct Choice {
    std::string name;  // as label_column takes it
    Standing standing;
  };

  LabelTable(IdTable table, const ReadingOptions& options);

  const IdTable& table() const { return table_; }
  // The columns that could hold the labels. One whose cells are among `classes` is the one.
  std::vector<Choice> choices(const std::vector<std::string>& classes) const;
  // Returns whether the table has that column, or those.
  bool choose(const std::string& name);

  std::vector<std::string> labels(const CsvRow& row) const;
  // From a column, or else from the file's name.
  std::optional<Split> split(const CsvRow& row) const;
  std::string group(const CsvRow& row) const { return groups_ ? row[*groups_] : ""; }

 private:
  std::optional<size_t> find_column(const std::string& name) const;
  std::string name_of(size_t column) const;
  std::vector<std::string> cells_of(size_t column) const;
  bool holds_marks(size_t column) const;
  std::vector<size_t> other_columns() const;

  IdTable table_;
  bool whole_cells_;
  std::optional<size_t> splits_, groups_;
  std::vector<std::pair<size_t, Split>> split_marks_;  // such as is_valid
  std::optional<Split> named_split_;
  std::vector<size_t> labels_;
  std::optional<LabelCells> cells_;  // none for ones and zeros
};

// The same for a class's number, however many zeros lead it.
std::string class_key(const std::string& name);

}  // namespace imgnet
