#include "store/pretrained.h"

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "models/registry.h"
#include "store/model_file.h"
#include "store/safetensors.h"

namespace imgnet {
namespace {

// The model whose tensors these are, by their names and shapes.
std::string recognize(const NamedTensors& tensors, const fs::path& path) {
  std::vector<std::string> known;
  for (const auto& [model, hub_name] : usual_weights()) {
    known.push_back(model);
    try {
      const auto trial = make_model(Options(Json{{"model", model}}), {3, 224, 224}, 2);
      check_tensors(trial->starting_state(tensors), trial->state());
      return model;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next model may fit
    }
  }
  throw Error(
      "{} holds the weights of no model that imgnet has.\nIt takes timm's files of {}, and its own runs.",
      path.string(), listing(known));
}

// timm keeps a config.json beside the weights, which says how they want their pixels.
void read_timm_config(const fs::path& path, Pretrained& pretrained) {
  const Json config = fs::exists(path) ? Json::parse(read_file(path, 1 << 24), nullptr, false) : Json();
  if (!config.is_object() || !config.contains("pretrained_cfg")) return;
  try {
    const auto architecture = config.at("architecture").get<std::string>();
    if (architecture.starts_with("tf_"))
      throw Error("{} pads its images otherwise than imgnet does.", architecture);
    Preprocessing& wanted = pretrained.preprocessing;
    config["pretrained_cfg"].at("mean").get_to(wanted.mean);
    config["pretrained_cfg"].at("std").get_to(wanted.deviation);
    wanted.check();
  } catch (const std::exception& error) {
    throw Error("{} cannot be used: {}", path.string(), error.what());
  }
}

}  // namespace

Pretrained read_pretrained(const fs::path& path) {
  if (!fs::is_directory(path)) {
    TensorFile file = read_safetensors(path);
    if (!file.metadata.contains("imgnet")) {
      Pretrained pretrained{{},
                            {{"model", recognize(file.tensors, path)}},
                            {{}, {0.485F, 0.456F, 0.406F}, {0.229F, 0.224F, 0.225F}}};  // ImageNet's
      pretrained.tensors = std::move(file.tensors);
      read_timm_config(path.parent_path() / "config.json", pretrained);
      return pretrained;
    }
  }
  const Classifier earlier = read_model_file(path);
  return {earlier.model->state(), earlier.architecture, earlier.preprocessing};
}

}  // namespace imgnet
