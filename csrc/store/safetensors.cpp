#include "store/safetensors.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "base/errors.h"
#include "base/json.h"

namespace imgnet {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors data is little-endian");

constexpr uint64_t max_header_size = 16 << 20;

using TypeName = std::pair<std::string_view, at::ScalarType>;
constexpr std::array<TypeName, 10> type_names{{{"F64", at::kDouble},
                                               {"F32", at::kFloat},
                                               {"F16", at::kHalf},
                                               {"BF16", at::kBFloat16},
                                               {"I64", at::kLong},
                                               {"I32", at::kInt},
                                               {"I16", at::kShort},
                                               {"I8", at::kChar},
                                               {"U8", at::kByte},
                                               {"BOOL", at::kBool}}};

// `budget` is what remains of the data: tensors that overlap could otherwise multiply it.
at::Tensor read_tensor(const nlohmann::json& entry, const MappedFile& file, std::string_view data,
                       uint64_t& budget) {
  const auto* const type =
      std::ranges::find(type_names, entry.at("dtype").get<std::string>(), &TypeName::first);
  if (type == type_names.end()) throw Error("a tensor has an unknown type");
  for (const char* list : {"shape", "data_offsets"}) {
    const auto is_count = [](const nlohmann::json& number) { return number.is_number_unsigned(); };
    if (entry.at(list).size() > 64 || !std::all_of(entry[list].begin(), entry[list].end(), is_count))
      throw Error("a tensor has an impossible shape");
  }
  const auto shape = entry["shape"].get<std::vector<int64_t>>();
  const auto [begin, end] = entry.at("data_offsets").get<std::pair<uint64_t, uint64_t>>();
  if (begin > end || end > data.size() || end - begin > budget) throw Error("it is cut short");
  uint64_t size = c10::elementSize(type->second);
  uint64_t span = size;  // with empty axes counted as 1, as strides count them
  for (const int64_t side : shape) {
    if (side < 0 || __builtin_mul_overflow(span, std::max<int64_t>(side, 1), &span) || span > INT64_MAX) {
      throw Error("a tensor has an impossible shape");
    }
    size *= side;
  }
  if (size != end - begin) throw Error("a tensor's shape does not match its size");
  budget -= size;
  char* const start = const_cast<char*>(data.data()) + begin;
  if (size > 0 && reinterpret_cast<uintptr_t>(start) % c10::elementSize(type->second) == 0)
    return at::from_blob(start, shape, [file](void* /*start*/) {}, type->second);
  at::Tensor tensor = at::empty(shape, type->second);
  std::copy_n(start, size, static_cast<char*>(tensor.data_ptr()));
  return tensor;
}

void serialize(const TensorFile& file,
               const std::function<void(const std::vector<std::string_view>&)>& write) {
  Json header{{"__metadata__", file.metadata}};
  std::vector<at::Tensor> row_major;
  std::vector<std::string_view> parts(2);
  size_t offset = 0;
  for (const auto& [name, tensor] : file.tensors) {
    const auto* const type = std::ranges::find(type_names, tensor.scalar_type(), &TypeName::second);
    if (type == type_names.end()) throw Error("cannot save \"{}\", a tensor of {}.", name, tensor.toString());
    const at::Tensor& stored = row_major.emplace_back(tensor.detach().cpu().contiguous());
    header[name] = {{"dtype", type->first},
                    {"shape", stored.sizes().vec()},
                    {"data_offsets", {offset, offset + stored.nbytes()}}};
    parts.emplace_back(static_cast<const char*>(stored.const_data_ptr()), stored.nbytes());
    offset += stored.nbytes();
  }
  std::string text = to_text(header);
  text.resize((text.size() + 7) / 8 * 8, ' ');
  const auto size = std::bit_cast<std::array<char, 8>>(uint64_t{text.size()});
  parts[0] = {size.data(), size.size()};
  parts[1] = text;
  write(parts);
}

}  // namespace

TensorFile parse_safetensors(const MappedFile& bytes) {
  uint64_t header_size = 0;
  if (bytes.size < sizeof(header_size)) throw Error("it is too short");
  std::memcpy(&header_size, bytes.data.get(), sizeof(header_size));
  if (header_size > max_header_size) throw Error("it has no header of at most {} MiB", max_header_size >> 20);
  const std::string_view rest = bytes.bytes().substr(sizeof(header_size));
  if (header_size > rest.size()) throw Error("it is cut short");
  const auto header = nlohmann::json::parse(rest.substr(0, header_size), nullptr, false);
  if (!header.is_object()) throw Error("its header is not a JSON object");

  const std::string_view data = rest.substr(header_size);
  uint64_t budget = data.size();
  TensorFile file;
  try {
    for (const auto& [name, entry] : header.items()) {
      if (name == "__metadata__") {
        entry.get_to(file.metadata);
      } else {
        file.tensors[name] = read_tensor(entry, bytes, data, budget);
      }
    }
  } catch (const Json::exception&) {
    throw Error("its header does not describe tensors");
  }
  return file;
}

TensorFile read_safetensors(const fs::path& path) {
  const MappedFile bytes = map_file(path);
  try {
    return parse_safetensors(bytes);
  } catch (const Error& error) {
    throw Error("{} is damaged, or is not a safetensors file: {}.", path.string(), error.what());
  }
}

void write_safetensors(const fs::path& path, const TensorFile& file) {
  serialize(file, [&](const std::vector<std::string_view>& parts) { replace_file(path, parts); });
}

std::string safetensors_bytes(const TensorFile& file) {
  std::string bytes;
  serialize(file, [&](const std::vector<std::string_view>& parts) {
    for (const std::string_view part : parts) bytes += part;
  });
  return bytes;
}

bool has_format(const fs::path& path, const std::string& kind) {
  return read_safetensors(path).metadata["imgnet"] == kind;
}

void stamp_format(TensorFile& file, const std::string& kind, int version) {
  file.metadata["imgnet"] = kind;
  file.metadata["format_version"] = std::to_string(version);
}

void check_format(const TensorFile& file, const fs::path& path, const std::string& kind, int version) {
  const auto field = [&](const char* key) {
    return file.metadata.contains(key) ? file.metadata.at(key) : "";
  };
  if (field("imgnet") != kind) throw Error("{} is not an imgnet {} file.", path.string(), kind);
  const Json found = Json::parse(field("format_version"), nullptr, false);
  if (!found.is_number_integer() || found < 1)
    throw Error("{} is damaged: it has no format version.", path.string());
  if (found > version) {
    throw Error("{} has format version {}, and this imgnet reads up to {}.\nUpgrade imgnet.", path.string(),
                to_text(found), version);
  }
}

}  // namespace imgnet
