#pragma once

#include <map>
#include <string>

#include "base/files.h"
#include "models/model.h"

namespace imgnet {

struct TensorFile {
  NamedTensors tensors;
  std::map<std::string, std::string> metadata;
};

// The tensors are read-only views of the file, so nothing is allocated or read until they are used.
TensorFile read_safetensors(const fs::path& path);

// The same from bytes. An Error gives the cause alone.
TensorFile parse_safetensors(const MappedFile& bytes);

void write_safetensors(const fs::path& path, const TensorFile& file);
std::string safetensors_bytes(const TensorFile& file);

// Whether it is imgnet's own, of that kind. A file that cannot be read throws.
bool has_format(const fs::path& path, const std::string& kind);

// Marks a file as imgnet's own, of that kind and version.
void stamp_format(TensorFile& file, const std::string& kind, int version);

// Throws unless the file is of that kind, and no newer than `version`.
void check_format(const TensorFile& file, const fs::path& path, const std::string& kind, int version);

}  // namespace imgnet
