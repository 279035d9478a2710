#include "data/id_table.h"

#include <algorithm>
#include <tuple>

#include "base/json_lines.h"
#include "base/text.h"
#include "data/walk.h"
#include "image/reader.h"

namespace imgnet {
namespace {

constexpr size_t max_table_size = 256 << 20;

std::string heading_key(const std::string& heading) {
  std::string key = folded_name(heading);
  std::erase_if(
      key, [](char letter) { return std::string_view(" _-.:#").find(letter) != std::string_view::npos; });
  return key;
}

bool heads_ids(const std::string& cell) {
  static const std::set<std::string> headings{
      "id",   "image",    "imageid",  "imagename", "imagepath", "img",  "imgid", "imgname",
      "file", "filename", "filepath", "fname",     "name",      "path", "photo", "idcode"};
  return headings.contains(heading_key(cell));
}

struct IdColumn {
  size_t column = 0, images = 0;
  size_t first = SIZE_MAX;  // the first row that names an image
  size_t file_names = 0;    // cells that end as an image's name does, whether it is there or not
  bool named = false, only_numbers = true, counts_rows = true;
};

IdColumn try_as_ids(const std::vector<CsvRow>& rows, size_t column, const ImageIndex& index, size_t tried) {
  IdColumn result{column};
  std::set<std::string> seen;
  std::set<size_t> images;
  for (size_t i = 0; i < std::min(rows.size(), tried); ++i) {
    const std::string& cell = rows[i][column];
    if (!seen.insert(cell).second) continue;
    result.file_names += named_like_image(cell) ? 1 : 0;
    const std::span<const size_t> found = index.candidates(unguarded(cell));
    if (found.empty()) {
      result.named |= images.empty() && heads_ids(cell);
      continue;
    }
    result.first = std::min(result.first, i);
    images.insert(found.front());
    result.only_numbers &= is_whole_number(cell);
    result.counts_rows &= cell == std::to_string(i - result.first);
  }
  result.images = images.size();
  return result;
}

// Row numbers and numbered classes can match images too, so the likeliest column wins among those that match
// many.
IdColumn find_ids(const std::vector<CsvRow>& rows, size_t width, const ImageIndex& index, size_t tried) {
  std::vector<IdColumn> columns(width);
  for (size_t column = 0; column < width; ++column) columns[column] = try_as_ids(rows, column, index, tried);
  if (columns.empty()) return {};
  // Beside a column of file names, numbers are those of rows or tasks.
  const size_t file_names = std::ranges::max(columns, {}, &IdColumn::file_names).file_names;
  for (IdColumn& each : columns)
    each.images = each.only_numbers && 2 * file_names > each.images ? 0 : each.images;
  const size_t most = std::ranges::max(columns, {}, &IdColumn::images).images;
  return std::ranges::max(columns, {}, [&](const IdColumn& each) {
    const bool many = 2 * each.images > most;
    return std::tuple(each.images > 0 && !each.only_numbers && (many || each.named), many && each.named,
                      many && !each.counts_rows, each.images);
  });
}

// Above the first image that is there can lie titles, the header, and the rows of images that are not.
std::optional<size_t> find_header(const std::vector<CsvRow>& rows, const IdColumn& ids) {
  std::optional<size_t> header;
  for (size_t i = 0; i < ids.first; ++i) {
    const std::string& cell = rows[i][ids.column];
    if (heads_ids(cell) && rows[i].cells.size() >= std::min<size_t>(2, rows[ids.first].cells.size()))
      return i;
    const bool is_id = cell.find_first_of("0123456789") != std::string::npos || named_like_image(cell);
    if (!header && !is_id && rows[i].cells.size() >= rows[ids.first].cells.size()) header = i;
  }
  return header;
}

CsvTable read_csv(const fs::path& path, Guards guards) {
  std::error_code shown_on_reading;
  if (fs::file_size(path, shown_on_reading) > max_table_size && !shown_on_reading)
    throw UnsuitableTable("{} is over the limit of {} MiB for a table.", path.string(), max_table_size >> 20);
  const MappedFile file = map_file(path);
  try {
    return extension_of(path) == ".jsonl" ? parse_json_lines(file.bytes()) : parse_csv(file.bytes(), guards);
  } catch (const Error& error) {
    throw Error("cannot read {}: {}.", path.string(), error.what());
  }
}

}  // namespace

IdTable IdTable::read(const fs::path& path, const ImageIndex& images, Guards guards) {
  auto [separator, rows] = read_csv(path, guards);
  size_t width = 0;
  for (const CsvRow& row : rows) width = std::max(width, row.cells.size());
  IdColumn ids = find_ids(rows, width, images, 1000);
  if (ids.images < 100 && rows.size() > 1000)
    ids = find_ids(rows, std::min<size_t>(width, 20), images, SIZE_MAX);
  if (ids.images == 0) {
    throw UnsuitableTable(
        "no column of {} names the images{}.\nGive each image a row, with its file's name.", path.string(),
        rows.empty() ? "" : " (its last row has: " + as_utf8(listing(rows.back().cells)) + ")");
  }
  const std::optional<size_t> header = rows.front().line == 0 ? 0 : find_header(rows, ids);
  std::vector<std::string> headings = header ? rows[*header].cells : std::vector<std::string>();
  rows.erase(rows.begin(), rows.begin() + static_cast<std::ptrdiff_t>(header ? *header + 1 : ids.first));
  std::erase_if(rows, [&](const CsvRow& row) { return row.cells == headings; });  // where files were joined
  width = headings.size();
  for (size_t i = 0; !header && i < rows.size(); ++i) width = std::max(width, rows[i].cells.size());
  return {path, separator, std::move(headings), ids.column, width, std::move(rows)};
}

std::optional<size_t> IdTable::column(const std::vector<std::string>& names) const {
  for (const std::string& name : names) {
    for (size_t i = 0; i < header.size(); ++i) {
      if (i != ids && heading_key(header[i]) == heading_key(name)) return i;
    }
  }
  return {};
}

}  // namespace imgnet
