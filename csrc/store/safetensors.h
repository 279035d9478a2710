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

// Allocates no more than the file's size warrants, whatever its header claims.
TensorFile read_safetensors(const fs::path& path);

void write_safetensors(const fs::path& path, const TensorFile& file);

// Marks a file as imgnet's own, of that kind and version.
void stamp_format(TensorFile& file, const std::string& kind, int version);

// Throws unless the file is of that kind, and no newer than `version`.
void check_format(const TensorFile& file, const fs::path& path, const std::string& kind, int version);

}  // namespace imgnet
