#include "base/json_lines.h"

#include <algorithm>
#include <map>

#include "base/errors.h"
#include "base/json.h"

namespace imgnet {
namespace {

std::string cell_of(const Json& value) {
  if (value.is_null()) return "";
  if (value.is_string()) return value;
  if (!value.is_array()) return to_text(value);
  std::string items;
  for (const Json& item : value) items += (items.empty() ? "" : ";") + cell_of(item);
  return '[' + items + ']';
}

}  // namespace

CsvTable parse_json_lines(std::string_view text) {
  constexpr size_t max_line_size = 1 << 20;
  constexpr size_t max_keys = 1000;
  constexpr int max_depth = 16;
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  CsvTable table{',', {{0, {}}}};
  std::map<std::string, size_t> columns;
  for (int64_t line = 1; !text.empty(); ++line) {
    const std::string_view content = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(
        std::min(text.size(), content.size() + (text.substr(content.size()).starts_with("\r\n") ? 2 : 1)));
    if (content.size() > max_line_size) throw Error("line {} is over {} MiB", line, max_line_size >> 20);
    if (content.find_first_not_of(" \t") == std::string_view::npos) continue;
    const auto shallow = [&](int depth, Json::parse_event_t, Json&) {
      if (depth > max_depth) throw Error("line {} is nested too deeply", line);
      return true;
    };
    const Json object = Json::parse(content, shallow, /*allow_exceptions=*/false);
    if (!object.is_object()) throw Error("line {} is not a JSON object in UTF-8", line);
    CsvRow row{line, {}};
    for (const auto& [key, value] : object.items()) {
      const auto [column, is_new] = columns.try_emplace(key, columns.size());
      if (columns.size() > max_keys) throw Error("it has over {} keys", max_keys);
      if (is_new) table.rows.front().cells.push_back(key);
      row.cells.resize(std::max(row.cells.size(), column->second + 1));
      row.cells[column->second] = cell_of(value);
    }
    table.rows.push_back(std::move(row));
  }
  return table;
}

}  // namespace imgnet
