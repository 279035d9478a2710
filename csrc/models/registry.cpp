#include "models/registry.h"

#include "base/errors.h"
#include "base/text.h"
#include "models/boxnet.h"
#include "models/capsnet.h"
#include "models/convnet.h"
#include "models/detector.h"
#include "models/dinov2.h"
#include "models/fastnet.h"
#include "models/mlp.h"
#include "models/mobilenet.h"
#include "models/multi_object_detector.h"
#include "models/resnet.h"
#include "models/transfer_net.h"
#include "models/vgg.h"

namespace imgnet {
namespace {

template <typename Net, auto... Settings>
std::shared_ptr<Model> construct(const Options& options, ImageShape input, int64_t classes) {
  if constexpr (std::is_constructible_v<Net, ImageShape, int64_t, const Options&>) {
    return std::make_shared<Net>(input, classes, options);
  } else {
    return std::make_shared<Net>(input, classes, Settings...);
  }
}

template <typename Net, auto... Settings>
std::shared_ptr<Model> construct_detector(const Options& options, ImageShape input, int64_t classes) {
  const auto make_backbone = [=](int64_t outputs) {
    return std::make_shared<Net>(input, outputs, Settings...);
  };
  if (options["reader"] == first_backbone)
    return std::make_shared<Detector>(input, classes, options, make_backbone, nullptr, "");
  return std::make_shared<Detector>(input, classes, options, make_backbone,
                                    std::make_shared<DinoV2>(input, classes),
                                    kind_named(options["reader"]).usual_weights);
}

template <bool WithTransformer>
std::shared_ptr<Model> construct_multi_object_detector(const Options& options, ImageShape input,
                                                       int64_t classes) {
  constexpr int64_t least_side = 96;  // the pyramid's top needs two cells, for its norms
  if (std::max(input.height, input.width) < least_side)
    throw UsageError("{} needs a size of {} or more.", options.text("model"), least_side);
  return std::make_shared<MultiObjectDetector>(
      std::make_shared<MobileNetV3>(input, 0), kind_named("mobilenetv3").usual_weights,
      WithTransformer ? std::make_shared<DinoV2>(input, 0) : nullptr, classes, options);
}

TimmMaker& timm_maker() {
  static TimmMaker maker;
  return maker;
}

std::shared_ptr<Model> construct_from_timm(const Options& options, ImageShape input, int64_t classes) {
  const std::string name = options.text("timm_model");
  check_timm_at_hand(options);
  if (classes != Network::no_head)
    throw UsageError("timm's {} needs its pretrained weights, and head kernel.", printable(name));
  return timm_maker()(name, input);
}

std::shared_ptr<Model> construct_transfer_net(const Options& options, ImageShape input, int64_t classes) {
  FeatureSource partner;
  if (options.applies("partner") && options["partner"] != "none") {
    const ModelKind& kind = kind_named(options["partner"]);
    partner = {kind.make(options, input, Network::no_head), kind.usual_weights};
  }
  if (options["exemplars"] < 1) throw UsageError("a kernel head needs exemplars.");
  return std::make_shared<TransferNet>(FeatureSource{kind_of(options).make(options, input, Network::no_head)},
                                       partner, options["exemplars"], classes, options["views"]);
}

}  // namespace

const std::map<std::string, ModelKind>& model_kinds() {
  static const std::map<std::string, ModelKind> kinds{
      {"convnet",
       {.make = construct<ConvNet>, .sides = {55, 55}, .whole = {39, 16, true}, .tasks = {"classify"}}},
      {"mlp", {.make = construct<Mlp>, .sides = {32, 32}}},
      {"vgg", {.make = construct<Vgg>, .sides = {64, 64}, .whole = {32, 32}, .tasks = {"classify"}}},
      {"capsnet",
       {.make = construct<CapsNet>, .sides = {32, 32}, .tasks = {"classify"}, .calibrates = false}},
      {"fastnet",
       {.make = construct<FastNet>,
        .sides = {32, 128},
        .whole = {32, 32},
        .recipe = "fast",
        .views = {"mirrored", "shifted", "turned"}}},
      {"mobilenetv3",
       {.make = construct<MobileNetV3>,
        .sides = {128, 224},
        .usual_weights = "timm/mobilenetv3_large_100.ra_in1k",
        .stronger = "dinov2"}},
      {"dinov2",
       {.make = construct<DinoV2>,
        .sides = {126, 224},
        .whole = {DinoV2::patch_side, DinoV2::patch_side},
        .usual_weights = "timm/vit_small_patch14_dinov2.lvd142m",
        .tuning = {5e-5, 0.8},
        .crop = 126}},
      {"timm", {.make = construct_from_timm, .sides = {128, 224}, .tuning = {1e-4, 0.8}}},
      {"resnet18",
       {.make = construct<ResNet, 18>, .sides = {128, 224}, .usual_weights = "timm/resnet18.a1_in1k"}},
      {"resnet50",
       {.make = construct<ResNet, 50>, .sides = {128, 224}, .usual_weights = "timm/resnet50.a1_in1k"}},
      {"detector",
       {.make = construct_detector<MobileNetV3>,
        .sides = {128, 384},
        .tasks = {"detect"},
        .recipe = "detect-one",
        .backbone = "mobilenetv3",
        .views = {"mirrored"}}},
      {"multi_detector",
       {.make = construct_multi_object_detector<true>,
        .sides = {256, 640},
        .whole = {32, 32},
        .tasks = {"detect"},
        .recipe = "detect-many",
        .backbone = "dinov2",
        .finds_several = DetectorCost{1.7e-5, 1.05e-4, 1848}}},
      {"video_detector",
       {.make = construct_multi_object_detector<false>,
        .sides = {224, 448},
        .whole = {32, 32},
        .tasks = {"detect"},
        .recipe = "detect-video",
        .backbone = "mobilenetv3",
        .finds_several = DetectorCost{4e-5}}},
      {"boxnet",
       {.make = construct<BoxNet>,
        .sides = {432, 432},
        .whole = {176, 64, true},
        .tasks = {"detect"},
        .calibrates = false}},
      {"custom", {.make = nullptr, .sides = {64, 64}, .calibrates = false}},
  };
  return kinds;
}

const ModelKind& kind_named(const std::string& name) {
  return model_kinds().at(name == "auto" ? first_backbone : name);
}
const ModelKind& kind_of(const Options& options) { return kind_named(options["model"]); }

void provide_timm_models(TimmMaker maker) { timm_maker() = std::move(maker); }

void check_timm_at_hand(const Options& options) {
  if (timm_maker()) return;
  throw Error(
      "timm's {} runs only in Python, with timm installed.\nUse the `imgnet` command, or `imgnet export` the "
      "model to ONNX.",
      printable(options.text("timm_model")));
}

void check_built_in(const Options& options) {
  if (!kind_of(options).make) {
    throw UsageError(
        "the model is a custom torch.nn.Module, whose code is not stored.\n"
        "Pass it in Python, as model= to imgnet.train or imgnet.load.");
  }
}

std::shared_ptr<Model> make_model(const Options& options, ImageShape input, int64_t classes) {
  check_built_in(options);
  const c10::InferenceMode counting_versions(false);  // packed filters rely on them
  if (!options.applies("head")) return kind_of(options).make(options, input, classes);
  if (options["head"] == "kernel") return construct_transfer_net(options, input, classes);
  if (options["views"] != "single" || (options.applies("partner") && options["partner"] != "none"))
    throw UsageError("views and a partner need head kernel.");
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

std::vector<std::string> usual_weights() {
  std::vector<std::string> names;
  for (const auto& [name, kind] : model_kinds()) {
    if (!kind.usual_weights.empty()) names.push_back(kind.usual_weights);
  }
  return names;
}

}  // namespace imgnet
