#include "models/registry.h"

#include "base/errors.h"
#include "models/convnet.h"
#include "models/mlp.h"
#include "models/vgg.h"

namespace imgnet {
namespace {

struct ModelKind {
  int64_t side;
  std::vector<std::string> options;
  std::shared_ptr<Model> (*make)(const Options&, ImageShape, int64_t);
};

template <typename Net>
std::shared_ptr<Model> construct(const Options& options, ImageShape input, int64_t classes) {
  if constexpr (std::is_constructible_v<Net, ImageShape, int64_t>) {
    return std::make_shared<Net>(input, classes);
  } else {
    return std::make_shared<Net>(input, classes, options);
  }
}

const std::map<std::string, ModelKind>& model_kinds() {
  static const std::map<std::string, ModelKind> kinds{
      {"convnet", {64, {}, construct<ConvNet>}},
      {"mlp", {32, {"hidden", "local", "batch_norm", "activation", "dropout"}, construct<Mlp>}},
      {"vgg", {64, {}, construct<Vgg>}},
  };
  return kinds;
}

const ModelKind& kind_of(const Options& options) { return model_kinds().at(options.text("model")); }

}  // namespace

std::shared_ptr<Model> make_model(const Options& options, ImageShape input, int64_t classes) {
  return kind_of(options).make(options, input, classes);
}

Json architecture_of(const Options& options) {
  Json architecture{{"model", options["model"]}};
  for (const std::string& name : kind_of(options).options) architecture[name] = options[name];
  return architecture;
}

void check_model_options(const Options& options) {
  const Json used = architecture_of(options);
  for (const auto& [model, kind] : model_kinds()) {
    for (const std::string& name : kind.options) {
      if (used.contains(name) || options.is_default(name)) continue;
      throw UsageError("{} is an option of model {}, not of {}.", name, model, options.text("model"));
    }
  }
}

int64_t usual_side(const Options& options) { return kind_of(options).side; }

}  // namespace imgnet
