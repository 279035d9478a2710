#pragma once

#include <optional>

#include "base/csv.h"
#include "base/errors.h"
#include "base/files.h"
#include "data/image_index.h"

namespace imgnet {

// A CSV or JSON Lines file with a row for each image.
struct IdTable {
  // Finds the column that names images, and the header, if there is one. Rows above the header are dropped.
  static IdTable read(const fs::path& path, const ImageIndex& images, Guards guards = Guards::removed);

  // The column with the earliest of those names that any has; letter case and punctuation do not count.
  std::optional<size_t> column(const std::vector<std::string>& names) const;

  fs::path path;
  char separator;
  std::vector<std::string> header;
  size_t ids, width;
  std::vector<CsvRow> rows;
};

// The table has no column that is needed.
class UnsuitableTable : public Error {
 public:
  using Error::Error;
};

}  // namespace imgnet
