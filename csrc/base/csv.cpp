#include "base/csv.h"

#include <algorithm>
#include <map>

#include "base/errors.h"

namespace imgnet {
namespace {

constexpr std::string_view formula_starts = "=+-@\t\r";
constexpr size_t max_cell_size = 1 << 20;
constexpr size_t max_columns = 100'000;
constexpr size_t max_rows = 10'000'000;

std::string clean_cell(std::string_view cell) {
  for (size_t before = SIZE_MAX; cell.size() < before;) {
    before = cell.size();
    // The last three are a no-break space, a zero-width space and a byte order mark.
    for (const std::string_view space : {" ", "\t", "\r", "\n", "\xc2\xa0", "\xe2\x80\x8b", "\xef\xbb\xbf"}) {
      if (cell.starts_with(space)) cell.remove_prefix(space.size());
      if (cell.ends_with(space)) cell.remove_suffix(space.size());
    }
  }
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
        if (row.cells.size() == max_columns)
          throw Error("line {} has over {} columns", row.line, max_columns);
        row.cells.push_back(read_cell(row.line));
      } while (skip(ends_[0]));
      skip('\r');
      skip('\n');
      while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
      if (!row.cells.empty()) rows.push_back(std::move(row));
      if (rows.size() > max_rows) throw Error("it has over {} rows", max_rows);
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

  void take_until(std::string_view ends, std::string& cell, int64_t line) {
    const std::string_view allowed = rest_.substr(0, max_cell_size + 1);
    const std::string_view taken = allowed.substr(0, allowed.find_first_of(ends));
    rest_.remove_prefix(taken.size());
    if (cell.append(taken).size() > max_cell_size)
      throw Error("line {} has a cell of over {} MiB, or a quote that is never closed", line,
                  max_cell_size >> 20);
  }

  std::string read_cell(int64_t line) {
    while (skip(' ')) {
    }
    std::string cell;
    for (bool first = true; skip('"'); first = false) {
      take_until("\"", cell.append(first ? "" : "\""), line);
      if (!skip('"')) unclosed_line_ = line;
    }
    line_ += std::ranges::count(cell, '\n');
    take_until(ends_, cell, line);
    return clean_cell(cell);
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
  const char usual = std::ranges::max(std::string_view("\t;,|"), {}, agreeing_rows);
  // Titles and names hold spaces too, so these part the cells only where nothing else parts nearly as many
  // rows.
  return agreeing_rows(' ') > 4 * std::max<int64_t>(0, agreeing_rows(usual)) ? ' ' : usual;
}

}  // namespace

const std::string& CsvRow::operator[](size_t column) const {
  static const std::string empty;
  return column < cells.size() ? cells[column] : empty;
}

CsvTable parse_csv(std::string_view text, Guards guards) {
  if (text.starts_with("PK\3\4") || text.starts_with("\xd0\xcf\x11\xe0"))
    throw Error("it is a spreadsheet; save it as CSV UTF-8");
  if (text.substr(0, max_cell_size).find('\0') != std::string_view::npos)
    throw Error("it is UTF-16, or is not text; save it as CSV UTF-8");
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  const char separator = find_separator(text);
  CsvReader reader(text, separator);
  CsvTable table{separator, reader.read()};
  if (reader.unclosed_line() > 0) throw Error("a quote in line {} is never closed", reader.unclosed_line());
  for (size_t i = 0; guards == Guards::removed && i < table.rows.size(); ++i) {
    for (std::string& cell : table.rows[i].cells) cell = unguarded(std::move(cell));
  }
  return table;
}

std::string guarded(const std::string& cell) {
  return (cell.find_first_of(formula_starts) == 0 ? "'" : "") + cell;
}

std::string unguarded(std::string cell) {
  if (cell.starts_with('\'') && cell.find_first_of(formula_starts, 1) == 1) cell.erase(0, 1);
  return cell;
}

std::string exact_csv_line(const std::vector<std::string>& cells, char separator) {
  const std::string special = std::string(",;\t\"\n\r") + separator;
  std::string line;
  for (const std::string& cell : cells) {
    if (&cell != &cells.front()) line += separator;
    const char* const quote = cell.find_first_of(special) == std::string::npos ? "" : "\"";
    line += quote;
    for (const char letter : cell) line.append(letter == '"' ? 2 : 1, letter);
    line += quote;
  }
  return line + '\n';
}

std::string csv_line(std::vector<std::string> cells) {
  std::ranges::transform(cells, cells.begin(), guarded);
  return exact_csv_line(cells, ',');
}

}  // namespace imgnet
