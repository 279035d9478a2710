#pragma once

#include "base/options.h"
#include "data/dataset.h"
#include "data/id_table.h"

namespace imgnet {

// What one CSV file says of its images' labels, splits and groups.
class LabelTable {
 public:
  // Reads the options label_column and group.
  LabelTable(IdTable table, const Options& options);

  const IdTable& table() const { return table_; }
  // Empty for a table without a header, or with a column for each class.
  std::string label_heading() const;

  // Empty for none. Several are an error.
  std::string label(const CsvRow& row) const;
  // From a column, or else from the file's name.
  std::optional<Split> split(const CsvRow& row) const;
  uint64_t group(const CsvRow& row) const;

 private:
  void find_labels(const std::string& chosen);
  std::vector<std::string> labels_in(const CsvRow& row) const;

  IdTable table_;
  std::optional<size_t> labels_, splits_, groups_;
  std::vector<size_t> class_columns_;  // of ones and zeros, instead of `labels_`
  std::set<std::string> whole_cells_;
  std::optional<Split> named_split_;
};

// The split in a name such as train_labels.csv.
std::optional<Split> split_of_table(const fs::path& path);

}  // namespace imgnet
