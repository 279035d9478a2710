#include "models/detector.h"

#include "base/errors.h"

namespace imgnet {
namespace {

constexpr int64_t neck_width = 96;

at::Tensor summarize_maps(const std::vector<at::Tensor>& maps) {
  return at::cat({maps[0].mean({2, 3}), maps[1].mean({2, 3}), maps[2].mean({2, 3})}, 1);
}

}  // namespace

Detector::Detector(ImageShape input, int64_t classes, const Options& options,
                   const BackboneMaker& make_backbone, std::shared_ptr<Backbone> transformer,
                   std::string transformer_weights)
    : SingleObjectDetector(options.integer("crop")),
      transformer_weights_(std::move(transformer_weights)),
      locator_(add("locator", make_backbone(0))),
      reader_(transformer ? add("partner", std::move(transformer)) : add("reader", make_backbone(classes))),
      from_fine_(add_unit("fine", width(1), 1, kernels::Activation::none)),
      from_coarse_(add_unit("coarse", width(0), 1, kernels::Activation::none)),
      first_(add_unit("first", neck_width, 3, kernels::Activation::hardswish)),
      second_(add_unit("second", neck_width, 3, kernels::Activation::hardswish)),
      cells_(add("cells", Layer::linear(neck_width, 5))),
      familiarity_(add("familiarity", std::make_shared<Familiarity>(width(2) + width(1) + width(0)))),
      mirrored_(options["views"] == "mirrored") {
  if (options.flag("judge")) {
    judge_ = add("judge", make_backbone(0));
    judge_->freeze(INT64_MAX);
  }
  if (!mirrored_ && options["views"] != "single")
    throw UsageError("a detector's views are single or mirrored.");
  if (std::min(input.height, input.width) < 2) throw UsageError("a detector needs a size of 2 or more.");
}

ConvUnit Detector::add_unit(const std::string& name, int64_t inputs, int64_t kernel,
                            kernels::Activation activation) {
  const auto conv = add(name + ".conv", Layer::filters(inputs, neck_width, kernel));
  return {conv,
          add(name + ".norm", std::make_shared<BatchNorm>(neck_width)),
          {.padding = kernel / 2},
          activation};
}

void Detector::initialize(const std::string& scheme, uint64_t seed) {
  if (has_transformer()) reader_->initialize(scheme, seed);
  Model::initialize(scheme, seed);
  const at::NoGradGuard no_grad;
  cells_->weight.mul_(0.1);
  cells_->bias.zero_()[0].fill_(-3);  // most cells hold nothing
}

void Detector::freeze(int64_t stages) {
  locator_->freeze(stages);
  constexpr int64_t general_stages = 2;  // a transformer's first third is not worth its gradients
  reader_->freeze(has_transformer() ? std::max(stages, general_stages) : stages);
}

std::vector<FeatureSource> Detector::feature_sources() {
  if (!has_transformer()) return Model::feature_sources();
  return {{reader_, transformer_weights_}, {locator_}};
}

NamedTensors Detector::starting_state(NamedTensors source) const {
  NamedTensors reader = tensors_under(source, reader_prefix());
  if (tensors_under(source, "locator.").empty()) {  // a classifier's weights serve every part of its kind
    const NamedTensors classifier = std::exchange(source, state());
    if (!has_transformer()) reader = classifier;
    const NamedTensors backbone = (has_transformer() ? locator_ : reader_)->starting_state(classifier);
    for (const auto& entry : locator_->state()) {
      if (!backbone.contains(entry.first)) continue;
      source["locator." + entry.first] = backbone.at(entry.first);
      if (judge_) source["judge." + entry.first] = backbone.at(entry.first);
    }
  }
  for (const auto& [name, tensor] : reader_->starting_state(reader)) source[reader_prefix() + name] = tensor;
  for (const auto& [name, own] : tensors_under(state(), "familiarity.")) source["familiarity." + name] = own;
  return source;
}

SingleObjectDetector::Reading Detector::read(const at::Tensor& crops, int64_t images) {
  if (is_training()) return {reader_->forward(crops)};
  if (judge_ || has_transformer())
    return {reader_->forward(crops), familiarity_->forward(features(crops.narrow(0, 0, images)))};
  const std::vector<at::Tensor> maps = reader_->maps_from(stage(2), crops);
  return {reader_->head()->project(reader_->pool(maps.back())), familiarity_->forward(summarize_maps(maps))};
}

at::Tensor Detector::features(const at::Tensor& crops) {
  return summarize_maps((judge_              ? judge_
                         : has_transformer() ? locator_
                                             : reader_)
                            ->maps_from(stage(2), crops));
}

Outputs Detector::locate(const at::Tensor& images) {
  const std::vector<at::Tensor> maps = locator_->maps_from(stage(1), at::avg_pool2d(images, 2));
  const auto& [fine, coarse] = std::tie(maps[0], maps[1]);
  const int64_t height = fine.size(2);
  const int64_t across = fine.size(3);
  const at::Tensor joined = from_fine_(fine, at::upsample_nearest2d(from_coarse_(coarse), {height, across}));
  const at::Tensor rows = second_(first_(joined)).permute({0, 2, 3, 1}).flatten(0, 2);
  const at::Tensor outputs = cells_->project(rows).to(at::kFloat).view({-1, height * across, 5});

  const auto middles = [&](int64_t count) { return (at::arange(count, outputs.options()) + 0.5) / count; };
  const at::Tensor centres = at::cartesian_prod({middles(height), middles(across)}).flip(1);
  const at::Tensor reach = (outputs.narrow(2, 1, 4) + 1) / 4;
  return {.boxes = at::cat({centres - reach.narrow(2, 0, 2), centres + reach.narrow(2, 2, 2)}, 2),
          .objectness = outputs.select(2, 0),
          .centres = centres};
}

}  // namespace imgnet
