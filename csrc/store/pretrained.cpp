#include "store/pretrained.h"

#include <algorithm>

#include "base/errors.h"
#include "base/pattern.h"
#include "models/registry.h"
#include "store/model_file.h"
#include "store/safetensors.h"

namespace imgnet {
namespace {

// The model whose tensors these are, by their names and shapes, if imgnet has it.
std::optional<std::string> recognize(const NamedTensors& tensors) {
  for (const auto& [model, kind] : model_kinds()) {
    if (kind.usual_weights.empty()) continue;
    try {
      const auto trial = make_model(Options(Json{{"model", model}}), {3, 224, 224}, 2);
      check_tensors(trial->starting_state(tensors), trial->state());
      return model;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next model may fit
    }
  }
  return {};
}

// Nets that differ in padding or pooling can have the same tensors, so the config says whose code runs them.
void apply_timm_config(const Json& config, Pretrained& pretrained) {
  const auto name = config.at("architecture").get<std::string>();
  if (!config.value("model_args", Json()).empty())
    throw Error("its config changes how {} is built.\nUse weights such as {}.", name,
                usual_weights().front());
  Preprocessing& wanted = pretrained.preprocessing;
  config.at("pretrained_cfg").at("mean").get_to(wanted.mean);
  config["pretrained_cfg"].at("std").get_to(wanted.deviation);
  if (pretrained.architecture.empty() ||
      !kind_of(Options(pretrained.architecture)).usual_weights.starts_with("timm/" + name + ".")) {
    pretrained.architecture = {{"model", "timm"}, {"timm_model", name}};
    const Json size = config["pretrained_cfg"].value("input_size", Json{3, 224, 224});
    wanted.shape =
        format_from_json({{"channels", size.at(0)}, {"height", size.at(1)}, {"width", size.at(2)}}).shape;
  }
  wanted.check();
}

// In the hub's cache, a file's place names its model. timm leaves no config.json there.
Json config_beside(const fs::path& weights) {
  const fs::path file = weights.parent_path() / "config.json";
  Json config = fs::exists(file) ? Json::parse(read_file(file, 1 << 24), nullptr, false) : Json();
  if (config.contains("pretrained_cfg")) return config;
  const auto name = Pattern("cache", "/models--timm--([^/]+)/").find_in(fs::absolute(weights));
  if (!name || std::ranges::count(usual_weights(), "timm/" + *name) > 0) return {};
  throw Error(
      "{0} has no config.json beside it, which says how it wants its pixels.\nPut "
      "https://huggingface.co/timm/{1}/"
      "resolve/main/config.json there, or pass --weights timm/{1} to `imgnet train`.",
      weights.string(), *name);
}

}  // namespace

Pretrained read_pretrained(const fs::path& path, const Json& config) {
  if (!fs::is_directory(path)) {
    TensorFile file = read_safetensors(path);
    if (!file.metadata.contains("imgnet")) {
      const auto model = recognize(file.tensors);
      Pretrained pretrained{{},
                            model ? Json{{"model", *model}} : Json::object(),
                            {{}, {0.485F, 0.456F, 0.406F}, {0.229F, 0.224F, 0.225F}}};  // ImageNet's
      pretrained.tensors = std::move(file.tensors);
      const Json known = config.is_null() ? config_beside(path) : config;
      try {
        if (!known.is_null()) apply_timm_config(known, pretrained);
      } catch (const std::exception& error) {
        throw Error("{} cannot be used: {}", path.string(), error.what());
      }
      if (!pretrained.architecture.empty()) return pretrained;
      throw Error(
          "{} holds the weights of no model that imgnet has.\nFor another of timm's models, put its "
          "config.json beside it.",
          path.string());
    }
  }
  const TrainedModel earlier = read_model_file(path);
  return {earlier.model->reusable_state(), earlier.architecture, earlier.preprocessing, earlier.trained_on};
}

Pretrained find_pretrained(const std::string& name, const WeightsFetcher& fetch) {
  if (fs::exists(name)) return read_pretrained(name);
  const bool hub_name = std::ranges::count(name.substr(0, name.find('@')), '/') == 1 &&
                        !name.starts_with('.') && !name.starts_with('/') && !name.ends_with(".safetensors") &&
                        !fs::exists(fs::path(name).parent_path());
  if (!hub_name && !name.starts_with("timm/")) {
    throw Error("there are no weights at {}.\nGive a safetensors file, a run folder, or a name such as {}.",
                name, usual_weights().front());
  }
  if (fetch) return std::apply(read_pretrained, fetch(name));
  throw Error(
      "this program downloads nothing, and so cannot fetch {0}.\nGive --weights the file "
      "https://huggingface.co/{0}/resolve/main/model.safetensors, or train from scratch with --model "
      "fastnet.",
      name);
}

}  // namespace imgnet
