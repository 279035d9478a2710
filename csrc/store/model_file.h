#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/json.h"
#include "data/preprocessing.h"
#include "data/trained_on.h"
#include "models/model.h"

namespace imgnet {

inline constexpr const char* model_file_name = "model.safetensors";
inline constexpr const char* trained_on_name = "trained_on.bin";

// A model, and all else that prediction needs.
struct Classifier {
  std::shared_ptr<Model> model;
  Json architecture;
  std::vector<std::string> classes;
  Preprocessing preprocessing;
  // Of two classes, the second is chosen when its probability is above this. A detector says that there is an
  // object when the probability of there being one is.
  double threshold = 0.5;
  TrainedOn trained_on = {};

  bool finds_boxes() const { return classes.back() == nothing_class; }
  // The class chosen for each row of probabilities.
  at::Tensor choose(const at::Tensor& probabilities) const;
};

// Throws unless a model of those classes can have that threshold.
void check_threshold(double threshold, const std::vector<std::string>& classes);

// As a model file holds it.
Json describe_preprocessing(const Preprocessing& preprocessing);

// It replaces only another model file.
void write_model_file(const fs::path& path, const Classifier& classifier);
std::string model_file_bytes(const Classifier& classifier);

// `path` is a model file or a run folder. A file of a custom module loads into `custom`, and only then.
Classifier read_model_file(const fs::path& path, std::shared_ptr<Model> custom = nullptr);
Classifier parse_model_file(const std::string& bytes, std::shared_ptr<Model> custom);

}  // namespace imgnet
