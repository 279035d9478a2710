// One libFuzzer program for the parsers that imgnet wrote in C++. IMGNET_FUZZ picks one.
#include <cstdlib>

#include "base/csv.h"
#include "base/errors.h"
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

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const std::string parser = std::getenv("IMGNET_FUZZ");
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  try {
    (parser == "safetensors" ? fuzz_safetensors : parser == "exif" ? fuzz_exif : fuzz_csv)(bytes);
  } catch (const imgnet::Error&) {  // a refusal is a right answer
  }
  return 0;
}
