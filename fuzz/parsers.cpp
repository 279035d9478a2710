// One libFuzzer program for the parsers that imgnet wrote in C++. IMGNET_FUZZ picks one.
#include <cstdlib>
#include <map>
#include <sstream>

#include "base/csv.h"
#include "base/errors.h"
#include "base/json_lines.h"
#include "base/text.h"
#include "data/label_cells.h"
#include "image/orientation.h"
#include "store/safetensors.h"

namespace {

void fuzz_safetensors(std::string_view bytes) {
  const imgnet::MappedFile file{{bytes.data(), [](const char* /*bytes*/) {}}, bytes.size()};
  for (const auto& [name, tensor] : imgnet::parse_safetensors(file).tensors) {
    // A copy lets the sanitizer see every byte that the tensor claims.
    const std::string copy(static_cast<const char*>(tensor.const_data_ptr()), tensor.nbytes());
    if (copy.size() > bytes.size()) std::abort();
  }
}

void fuzz_exif(std::string_view bytes) {
  const int orientation = imgnet::stated_orientation(bytes, bytes);
  if (orientation < 1 || orientation > 8) std::abort();
}

void fuzz_csv(std::string_view bytes) {
  for (const imgnet::CsvRow& row : imgnet::parse_csv(bytes).rows) {
    if (row.cells.empty() || row.cells.back().empty() ||
        imgnet::csv_line(row.cells).size() <= row.cells.size())
      std::abort();
  }
}

void fuzz_json_lines(std::string_view bytes) {
  const imgnet::CsvTable table = imgnet::parse_json_lines(bytes);
  for (const imgnet::CsvRow& row : table.rows) {
    if (row.cells.size() > table.rows.front().cells.size()) std::abort();
  }
}

// Each line is a cell.
void fuzz_label_cells(std::string_view bytes) {
  std::vector<std::string> cells;
  std::istringstream lines{std::string(bytes)};
  for (std::string line; std::getline(lines, line);) cells.push_back(line);
  const imgnet::LabelCells column(cells, "labels", false);
  for (const std::string& cell : cells) {
    for (const std::string& label : column.labels_in(cell)) {
      if (label.empty()) std::abort();
      imgnet::folded_name(label);
    }
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const auto parser = std::map<std::string, void (*)(std::string_view)>{
      {"safetensors", fuzz_safetensors},
      {"exif", fuzz_exif},
      {"csv", fuzz_csv},
      {"jsonl", fuzz_json_lines},
      {"cells",
       fuzz_label_cells}}.at(std::getenv("IMGNET_FUZZ"));
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  try {
    parser(bytes);
  } catch (const imgnet::Error&) {  // a refusal is a right answer
  }
  return 0;
}
