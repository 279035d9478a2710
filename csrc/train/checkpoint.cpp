#include "train/checkpoint.h"

#include "base/errors.h"
#include "store/safetensors.h"

namespace imgnet {
namespace {

constexpr int checkpoint_format_version = 1;

NamedTensors flatten(const TensorGroups& groups) {
  NamedTensors flat;
  for (const auto& [group, tensors] : groups) {
    for (const auto& [name, tensor] : tensors) flat[fmt::format("{}/{}", group, name)] = tensor;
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
    copy_tensors(read_safetensors(path).tensors, flatten(groups));
  } catch (const Error& error) {
    throw Error("cannot resume {}: the model differs: {}", path.parent_path().string(), error.what());
  }
  return position;
}

}  // namespace imgnet
