#include "train/starting_weights.h"

#include <algorithm>

#include "base/errors.h"
#include "models/registry.h"

namespace imgnet {
namespace {

Pretrained read_named_weights(const std::string& name, const WeightsFetcher& fetch) {
  if (fs::exists(name)) return read_pretrained(name);
  const bool hub_name = std::ranges::count(name, '/') == 1 && !name.starts_with('.') &&
                        !name.starts_with('/') && !name.ends_with(".safetensors") &&
                        !fs::exists(fs::path(name).parent_path());
  if (!hub_name && !name.starts_with("timm/")) {
    throw Error("there are no weights at {}.\nGive a safetensors file, a run folder, or a name such as {}.",
                name, usual_weights().begin()->second);
  }
  if (fetch) return std::apply(read_pretrained, fetch(name));
  throw Error(
      "this program downloads nothing, and so cannot fetch {0}.\nGive --weights the file "
      "https://huggingface.co/{0}/resolve/main/model.safetensors, or train from scratch with --model "
      "fastnet.",
      name);
}

}  // namespace

std::optional<Pretrained> open_starting_weights(Options& options, const WeightsFetcher& fetch,
                                                const fs::path& own_file) {
  const std::string backbone = options["model"] == "detector" ? "mobilenetv3" : options.text("model");
  if (options["weights"] == "auto") {
    const auto usual = usual_weights().find(backbone);
    options.set("weights", usual != usual_weights().end() ? usual->second : "none");
  }
  const std::string name = options.text("weights");
  if (name == "none") return {};
  Pretrained pretrained = fs::exists(own_file) ? read_pretrained(own_file) : read_named_weights(name, fetch);

  Json implied = pretrained.architecture;
  const bool only_backbone = options["model"] == "detector" && implied["model"] == backbone;
  if (only_backbone) implied.erase("model");
  const ImageShape shape = pretrained.preprocessing.shape;
  if (shape.values() > 0) implied["channels"] = shape.channels;
  if (shape.values() > 0 && !only_backbone && options["size"] == "auto")
    implied["size"] = {shape.height, shape.width};
  // Views suit the data, not the weights.
  if (implied.contains("views")) implied["views"] = options.given().value("views", "auto");
  for (const auto& [option, value] : implied.items()) {
    if (option != "size" && options.given().contains(option) && options[option] != "auto" &&
        options[option] != value) {
      throw UsageError("the weights {} have {} {}, not {}.\nLeave that option out.", name, option,
                       to_text(value), to_text(options[option]));
    }
    options.set(option, value);
  }
  return pretrained;
}

}  // namespace imgnet
