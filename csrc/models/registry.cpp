#include "models/registry.h"

#include "base/errors.h"
#include "models/convnet.h"
#include "models/mlp.h"
#include "models/vgg.h"

namespace imgnet {
namespace {

struct ModelKind {
  int64_t side;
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

std::shared_ptr<Model> refuse_custom(const Options& /*options*/, ImageShape /*input*/, int64_t /*classes*/) {
  throw UsageError(
      "the model is a custom torch.nn.Module, whose code is not stored.\n"
      "Pass it in Python, as model= to imgnet.train or imgnet.load.");
}

const std::map<std::string, ModelKind>& model_kinds() {
  static const std::map<std::string, ModelKind> kinds{
      {"convnet", {64, construct<ConvNet>}},
      {"mlp", {32, construct<Mlp>}},
      {"vgg", {64, construct<Vgg>}},
      {"custom", {64, refuse_custom}},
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
  for (const auto& [name, rule] : Options::declarations().items()) {
    if (rule.contains("/only/model"_json_pointer) && options.applies(name))
      architecture[name] = options[name];
  }
  return architecture;
}

int64_t usual_side(const Options& options) { return kind_of(options).side; }

}  // namespace imgnet
