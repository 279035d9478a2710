#include "base/csv.h"

#include <algorithm>
#include <map>

#include "base/errors.h"

namespace imgnet {
namespace {

constexpr std::string_view formula_starts = "=+-@\t\r";

std::string clean_cell(std::string_view cell) {
  for (size_t before = SIZE_MAX; cell.size() < before;) {
    before = cell.size();
    // The last three are a no-break space, a zero-width space and a byte order mark.
    for (const std::string_view space : {" ", "\t", "\r", "\n", "\xc2\xa0", "\xe2\x80\x8b", "\xef\xbb\xbf"}) {
      if (cell.starts_with(space)) cell.remove_prefix(space.size());
      if (cell.ends_with(space)) cell.remove_suffix(space.size());
    }
  }
  if (cell.starts_with('\'') && cell.find_first_of(formula_starts, 1) == 1) cell.remove_prefix(1);
  return std::string(cell);
}

class CsvReader {
 public:
  CsvReader(std::string_view text, char separator) : rest_(text), ends_{separator, '\r', '\n'} {}

  std::vector<CsvRow> read() {
    std::vector<CsvRow> rows;
    while (!rest_.empty()) {
      CsvRow row{line_++, {}};
      do {
        row.cells.push_back(read_cell(row.line));
      } while (skip(ends_[0]));
      skip('\r');
      skip('\n');
      while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
      if (!row.cells.empty()) rows.push_back(std::move(row));
    }
    return rows;
  }

  int64_t unclosed_line() const { return unclosed_line_; }

 private:
  bool skip(char letter) {
    if (!rest_.starts_with(letter)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::string_view take_until(std::string_view ends) {
    const std::string_view taken = rest_.substr(0, rest_.find_first_of(ends));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string read_cell(int64_t line) {
    while (skip(' ')) {
    }
    std::string cell;
    for (bool first = true; skip('"'); first = false) {
      cell.append(first ? "" : "\"").append(take_until("\""));
      if (!skip('"')) unclosed_line_ = line;
    }
    line_ += std::ranges::count(cell, '\n');
    return clean_cell(cell.append(take_until(ends_)));
  }

  std::string_view rest_;
  std::string ends_;
  int64_t line_ = 1, unclosed_line_ = 0;
};

// The one that gives most of the first rows the same number of cells.
char find_separator(std::string_view text) {
  const auto agreeing_rows = [&](char separator) {
    std::map<size_t, int64_t> by_width;
    int64_t most = separator == ',' ? 0 : -1;
    for (const CsvRow& row : CsvReader(text.substr(0, 1 << 14), separator).read()) {
      if (row.cells.size() > 1) most = std::max(most, ++by_width[row.cells.size()]);
    }
    return most;
  };
  return std::ranges::max(std::string_view("\t;,|"), {}, agreeing_rows);
}

}  // namespace

const std::string& CsvRow::operator[](size_t column) const {
  static const std::string empty;
  return column < cells.size() ? cells[column] : empty;
}

CsvTable parse_csv(std::string_view text) {
  if (text.starts_with("PK\3\4") || text.starts_with("\xd0\xcf\x11\xe0"))
    throw Error("it is a spreadsheet; save it as CSV UTF-8");
  if (text.find('\0') != std::string_view::npos)
    throw Error("it is UTF-16, or is not text; save it as CSV UTF-8");
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  const char separator = find_separator(text);
  CsvReader reader(text, separator);
  CsvTable table{separator, reader.read()};
  if (reader.unclosed_line() > 0) throw Error("a quote in line {} is never closed", reader.unclosed_line());
  return table;
}

std::string csv_line(const std::vector<std::string>& cells, char separator) {
  const std::string special = std::string(",;\t\"\n\r") + separator;
  std::string line;
  for (const std::string& cell : cells) {
    if (&cell != &cells.front()) line += separator;
    const char* const quote = cell.find_first_of(special) == std::string::npos ? "" : "\"";
    line.append(quote).append(cell.find_first_of(formula_starts) == 0 ? "'" : "");
    for (const char letter : cell) line.append(letter == '"' ? 2 : 1, letter);
    line += quote;
  }
  return line + '\n';
}

}  // namespace imgnet
