#include "train/checkpoint.h"

#include "base/errors.h"
#include "store/safetensors.h"

namespace imgnet {
namespace {

constexpr int checkpoint_format_version = 2;

// Version 1 has shared tensors twice.
NamedTensors flatten(const TensorGroups& groups, const NamedTensors& stored = {}) {
  NamedTensors flat;
  for (const auto& [group, tensors] : groups) {
    for (const auto& [name, tensor] : tensors) {
      const std::string path = fmt::format("{}/{}", group, name);
      const bool shared = group == "kept" && tensor.is_same(groups.at("model").at(name));
      if (!shared || stored.contains(path)) flat[path] = tensor;
    }
  }
  return flat;
}

}  // namespace

void write_checkpoint(const fs::path& path, const Position& position, const TensorGroups& groups) {
  TensorFile file{flatten(groups), {{"position", nlohmann::json(position).dump()}}};
  stamp_format(file, "checkpoint", checkpoint_format_version);
  write_safetensors(path, file);
}

Position read_position(const fs::path& path) {
  TensorFile file = read_safetensors(path);
  check_format(file, path, "checkpoint", checkpoint_format_version);
  Position position;
  try {
    nlohmann::json::parse(file.metadata["position"]).get_to(position);
  } catch (const Json::exception&) {
    throw Error("{} is damaged: it does not say where the run stood.", path.string());
  }
  if (position.step < 0 || position.kept_epoch < 0 || position.kept_epoch >= std::ssize(position.history)) {
    throw Error("{} is damaged: its position is impossible.", path.string());
  }
  return position;
}

Position read_checkpoint(const fs::path& path, const TensorGroups& groups) {
  Position position = read_position(path);
  try {
    const NamedTensors stored = read_safetensors(path).tensors;
    copy_tensors(stored, flatten(groups, stored));
  } catch (const Error& error) {
    throw Error("cannot resume {}: the model differs: {}", path.parent_path().string(), error.what());
  }
  return position;
}

}  // namespace imgnet
