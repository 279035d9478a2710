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

// Takes commas, semicolons, tabs or bars, and any line ends. Cells are trimmed, and empty rows dropped. An
// Error gives the cause alone.
CsvTable parse_csv(std::string_view text);

// One line, whose cells a spreadsheet shows as text rather than runs as formulas. parse_csv undoes that.
std::string csv_line(const std::vector<std::string>& cells, char separator = ',');

}  // namespace imgnet
