#pragma once

#include <memory>
#include <string>

#include "base/files.h"
#include "base/json.h"
#include "tasks/task.h"

namespace imgnet {

inline constexpr const char* model_file_name = "model.safetensors";
inline constexpr const char* trained_on_name = "trained_on.bin";

// As a model file holds it.
Json describe_preprocessing(const Preprocessing& preprocessing);
Json describe_class_thresholds(const TrainedModel& trained);

// It replaces only another model file.
void write_model_file(const fs::path& path, const TrainedModel& trained);
std::string model_file_bytes(const TrainedModel& trained);

// `path` is a model file or a run folder. A file of a custom module loads into `custom`, and only then.
TrainedModel read_model_file(const fs::path& path, std::shared_ptr<Model> custom = nullptr);
TrainedModel parse_model_file(const std::string& bytes, std::shared_ptr<Model> custom);

}  // namespace imgnet
