#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace imgnet {

struct CsvRow {
  int64_t line;
  std::vector<std::string> cells;

  // Empty past the row's end.
  const std::string& operator[](size_t column) const;
};

struct CsvTable {
  char separator;
  std::vector<CsvRow> rows;
};

// A spreadsheet runs a cell that begins like a formula, unless an apostrophe guards it.
std::string guarded(const std::string& cell);
std::string unguarded(std::string cell);
enum class Guards : uint8_t { removed, kept };

// Takes commas, semicolons, tabs, bars or spaces, and any line ends. Cells are trimmed, and empty rows
// dropped. An Error gives the cause alone.
CsvTable parse_csv(std::string_view text, Guards guards = Guards::removed);

// One line of guarded cells.
std::string csv_line(std::vector<std::string> cells);
// One line of the cells as they are.
std::string exact_csv_line(const std::vector<std::string>& cells, char separator);

}  // namespace imgnet
