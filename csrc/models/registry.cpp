#include "models/registry.h"

#include "base/errors.h"
#include "models/boxnet.h"
#include "models/convnet.h"
#include "models/detector.h"
#include "models/fastnet.h"
#include "models/mlp.h"
#include "models/mobilenet.h"
#include "models/resnet.h"
#include "models/vgg.h"

namespace imgnet {
namespace {

struct ModelKind {
  std::pair<int64_t, int64_t> sides;
  std::shared_ptr<Model> (*make)(const Options&, ImageShape, int64_t);
  WholeSides whole = {};
};

template <typename Net>
std::shared_ptr<Model> construct(const Options& options, ImageShape input, int64_t classes) {
  if constexpr (std::is_constructible_v<Net, ImageShape, int64_t>) {
    return std::make_shared<Net>(input, classes);
  } else {
    return std::make_shared<Net>(input, classes, options);
  }
}

template <int Layers>
std::shared_ptr<Model> construct_resnet(const Options& /*options*/, ImageShape input, int64_t classes) {
  return std::make_shared<ResNet>(input, classes, Layers);
}

std::shared_ptr<Model> refuse_custom(const Options& /*options*/, ImageShape /*input*/, int64_t /*classes*/) {
  throw UsageError(
      "the model is a custom torch.nn.Module, whose code is not stored.\n"
      "Pass it in Python, as model= to imgnet.train or imgnet.load.");
}

const std::map<std::string, ModelKind>& model_kinds() {
  static const std::map<std::string, ModelKind> kinds{
      {"convnet", {{55, 55}, construct<ConvNet>, {39, 16}}},
      {"mlp", {{32, 32}, construct<Mlp>}},
      {"vgg", {{64, 64}, construct<Vgg>, {32, 32}}},
      {"fastnet", {{32, 128}, construct<FastNet>, {32, 32}}},
      {"mobilenetv3", {{128, 224}, construct<MobileNetV3>}},
      {"resnet18", {{128, 224}, construct_resnet<18>}},
      {"resnet50", {{128, 224}, construct_resnet<50>}},
      {"detector", {{128, 384}, construct<Detector>}},
      {"boxnet", {{432, 432}, construct<BoxNet>, {176, 64}}},
      {"custom", {{64, 64}, refuse_custom}},
  };
  return kinds;
}

const ModelKind& kind_of(const Options& options) { return model_kinds().at(options.text("model")); }

}  // namespace

std::shared_ptr<Model> make_model(const Options& options, ImageShape input, int64_t classes) {
  const c10::InferenceMode counting_versions(false);  // packed filters rely on them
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

std::pair<int64_t, int64_t> usual_sides(const Options& options) { return kind_of(options).sides; }

WholeSides whole_sides(const Options& options) { return kind_of(options).whole; }

bool is_detector(const Options& options) {
  return options["model"] == "detector" || options["model"] == "boxnet";
}

bool begins_with_head(const Options& options) {
  return options["weights"] != "none" && !is_detector(options);
}

const std::map<std::string, std::string>& usual_weights() {
  static const std::map<std::string, std::string> names{{"mobilenetv3", "timm/mobilenetv3_large_100.ra_in1k"},
                                                        {"resnet18", "timm/resnet18.a1_in1k"},
                                                        {"resnet50", "timm/resnet50.a1_in1k"}};
  return names;
}

}  // namespace imgnet
