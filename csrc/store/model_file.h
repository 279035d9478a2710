#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/json.h"
#include "data/preprocessing.h"
#include "models/model.h"

namespace imgnet {

inline constexpr const char* model_file_name = "model.safetensors";

// A model, and all else that prediction needs.
struct Classifier {
  std::shared_ptr<Model> model;
  Json architecture;
  std::vector<std::string> classes;
  Preprocessing preprocessing;
};

void write_model_file(const fs::path& path, const Classifier& classifier);

// `path` is a model file or a run folder. A file of a custom module loads into `custom`, and only then.
Classifier read_model_file(const fs::path& path, std::shared_ptr<Model> custom = nullptr);

}  // namespace imgnet
