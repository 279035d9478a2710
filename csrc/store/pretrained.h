#pragma once

#include <optional>

#include "base/files.h"
#include "base/json.h"
#include "data/preprocessing.h"
#include "models/model.h"

namespace imgnet {

// Weights to start from.
struct Pretrained {
  NamedTensors tensors;
  Json architecture;
  Preprocessing preprocessing;  // its shape is empty where any size will do
};

// `path` is a run folder, a model file, or timm's safetensors file of a model that imgnet has.
Pretrained read_pretrained(const fs::path& path);

}  // namespace imgnet
