#pragma once

#include <optional>

#include "base/files.h"
#include "base/json.h"
#include "data/preprocessing.h"
#include "data/trained_on.h"
#include "models/model.h"

namespace imgnet {

// Weights to start from.
struct Pretrained {
  NamedTensors tensors;
  Json architecture;
  Preprocessing preprocessing;  // its shape is empty where any size will do
  TrainedOn trained_on = {};
};

// `path` is a run folder, a model file, or timm's safetensors file of a model.
// `config` is what timm's config.json says of such a file; by default, the one beside it is read.
Pretrained read_pretrained(const fs::path& path, const Json& config = {});

// The file of a model on the hub, by its name, and what its config.json says, if it has one.
using WeightsFetcher = std::function<std::pair<fs::path, Json>(const std::string&)>;

// `name` is such a path, or a name on the hub.
Pretrained find_pretrained(const std::string& name, const WeightsFetcher& fetch);

}  // namespace imgnet
