#include "tasks/detection.h"

#include <ATen/ATen.h>

#include <numeric>

#include "base/random.h"
#include "data/lighting.h"
#include "data/manifest.h"
#include "models/boxes.h"
#include "models/familiarity.h"
#include "tasks/average_precision.h"
#include "tasks/box_loss.h"
#include "tasks/class_loss.h"
#include "tasks/regions.h"
#include "tasks/scoring.h"

namespace imgnet {
namespace {

// Of each split, this many objects are enough to learn what is familiar.
constexpr size_t most_described = 1000;

at::Tensor scores_in(const at::Tensor& outputs) { return outputs.slice(1, 0, -4); }
at::Tensor boxes_in(const at::Tensor& outputs) { return outputs.slice(1, -4); }

at::Tensor choose_object(const at::Tensor& probabilities, double threshold) {
  return at::where(probabilities.select(1, -1).le(1 - threshold), probabilities.slice(1, 0, -1).argmax(1),
                   probabilities.size(1) - 1);
}

// An object that is taken for nothing has no box, and so no overlap.
Metrics detection_metrics(const at::Tensor& chosen, const at::Tensor& outputs, const Pass& pass) {
  const at::Tensor scores = scores_in(outputs);
  Metrics metrics = Tally(chosen, pass.labels()).metrics(at::cross_entropy_loss(scores, pass.labels()));
  const int64_t nothing = scores.size(1) - 1;
  const at::Tensor overlaps = iou(boxes_in(outputs), pass.boxes().squeeze(1)) * chosen.ne(nothing);
  metrics.more["mean_iou"] = (overlaps.sum() / pass.labels().ne(nothing).sum().clamp_min(1)).item<double>();
  return metrics;
}

// An image's one box counts as a detection of every class, with that class's probability.
Json mean_average_precisions(const at::Tensor& probabilities, const at::Tensor& boxes, const Pass& pass,
                             const Dataset& dataset) {
  std::map<int64_t, std::vector<TrueBox>> truths;
  for (int64_t image = 0; image < pass.size(); ++image) {
    for (const Target& target : dataset.samples[pass.indices().const_data_ptr<int64_t>()[image]].targets)
      truths[target.label].push_back({image, target.box, target.ignored});
  }
  std::erase_if(truths,
                [](const auto& entry) { return std::ranges::all_of(entry.second, &TrueBox::ignored); });
  double at_half = 0;
  double at_all = 0;
  for (const auto& [label, objects] : truths) {
    std::vector<FoundBox> found;
    for (int64_t image = 0; label >= 0 && image < pass.size(); ++image) {
      const auto box = boxes.accessor<float, 2>()[image];
      found.push_back(
          {image, {box[0], box[1], box[2], box[3]}, probabilities.accessor<float, 2>()[image][label]});
    }
    const auto precisions = average_precisions(std::move(found), objects);
    at_half += precisions.front() / static_cast<double>(truths.size());
    at_all += std::reduce(precisions.begin(), precisions.end()) /
              static_cast<double>(precisions.size() * truths.size());
  }
  return {{"map50", at_half}, {"map50_95", at_all}};
}

}  // namespace

// A detector may list classes that it has not seen.
void Detection::check_trainable(const Dataset& dataset) const {
  const int64_t training = std::ssize(dataset.indices(Split::train));
  if (training == 0) throw Error("{} has no training images.\n{}", dataset.name, layouts_understood);
  if (dataset.label_counts(Split::train).back() == training)
    throw Error("no training image in {} has a box.", dataset.name);
}

void Detection::check_classes(const std::vector<std::string>& classes, double /*threshold*/) const {
  if (classes.empty()) throw Error("it names no class.");
}

std::vector<std::string> Detection::warnings(const Dataset& dataset) const {
  const int64_t crowded =
      std::ranges::count_if(dataset.samples, [](const Sample& sample) { return sample.targets.size() > 1; });
  if (crowded == 0) return {};
  return {
      fmt::format("{} images have several objects, and the detector learns the largest of each; its mAP "
                  "counts the rest as missed",
                  crowded)};
}

Targets Detection::targets(const Dataset& dataset) const {
  const at::Tensor boxes = at::empty({std::ssize(dataset.samples), 1, 4}, at::kFloat);
  auto* next = boxes.data_ptr<float>();
  for (const Sample& sample : dataset.samples)
    next = std::ranges::copy(sample.main_target() != nullptr ? sample.main_target()->box : Box(), next).out;
  return {at::tensor(dataset.labels(), at::kLong), boxes, at::empty({boxes.size(0), 0}, at::kFloat)};
}

void Detection::complete(Batch& batch, uint64_t seed, int64_t epoch) const {
  const at::Tensor boxes = batch.boxes.squeeze(1);
  for (const at::Tensor& extra : {draw_regions(boxes, batch.indices, seed, epoch), boxes})
    batch.extras.push_back(extra.to(batch.labels.device(), at::kFloat, /*non_blocking=*/true));
}

Loss Detection::loss(const LossPlan& plan, const Dataset& dataset, c10::Device device) const {
  std::vector<int64_t> shown = dataset.label_counts(Split::train);
  for (int64_t& count : shown) count = std::max<int64_t>(count, 1);
  shown.back() += std::reduce(shown.begin(), shown.end()) / 4;  // as draw_regions adds
  return [class_loss = ClassLoss(plan, shown, device)](const Outputs& outputs, const Batch& batch) {
    // The regions past the batch's own show nothing.
    const int64_t decoys = outputs.scores.size(0) - batch.labels.size(0);
    const at::Tensor labels = at::constant_pad_nd(batch.labels, {0, decoys}, outputs.scores.size(1) - 1);
    return class_loss(outputs.scores, labels) + box_loss(outputs, batch.extras.back());
  };
}

// Fits the familiarity on the training objects, and its limit on the validation ones, if there are enough.
at::Tensor Detection::calibrate(const TrainedModel& trained, const Dataset& decoded, const Loader& loader,
                                bool /*balanced*/, at::Tensor val_outputs, Observer& observer) const {
  Model& model = *trained.model;
  model.eval();
  const auto describe_objects = [&](Split split, int round) {
    std::vector<int64_t> objects = decoded.indices(split);
    std::erase_if(objects, [&](int64_t i) { return decoded.samples[i].main_target() == nullptr; });
    Random(0, Draw::sample).shuffle(objects);
    objects.resize(std::min(objects.size(), most_described));
    const Pass pass = scoring_pass(loader, objects);
    const at::Tensor boxes = pass.boxes().squeeze(1);
    return compute_rows(pass, observer, [&](const Batch& batch) {
      const at::Tensor crops =
          model.subjects(batch.images, boxes.narrow(0, batch.start, batch.images.size(0)));
      const uint64_t seed = Random(0, Draw::augmentation, round, batch.start).bits();
      return model.features(round == 0 ? crops : relight(crops, trained.preprocessing, seed));
    });
  };
  const at::Tensor held_out = describe_objects(Split::val, 1);
  if (!held_out.defined() || held_out.size(0) < fewest_to_choose_by) return val_outputs;
  // A change of light must not make an object strange, so both sides are seen in many lights.
  model.familiarity()->fit(at::cat({describe_objects(Split::train, 0), describe_objects(Split::train, 2)}),
                           at::cat({held_out, describe_objects(Split::val, 3)}));
  return {};
}

// Each object is read twice, and reading is half of scoring.
double Detection::calibration_cost(const Dataset& dataset) const {
  return static_cast<double>(std::min(dataset.indices(Split::train).size(), most_described) +
                             std::min(dataset.indices(Split::val).size(), most_described));
}

Metrics Detection::measure(const at::Tensor& outputs, const Pass& pass) const {
  return detection_metrics(scores_in(outputs).argmax(1), outputs, pass);
}

Json Detection::full_metrics(const at::Tensor& outputs, const Pass& pass, const TrainedModel& trained,
                             const Dataset& dataset) const {
  const at::Tensor probabilities = scores_in(outputs).softmax(1);
  const at::Tensor chosen = choose_object(probabilities, trained.threshold);
  Json metrics = nlohmann::json(detection_metrics(chosen, outputs, pass));
  metrics.update(mean_average_precisions(probabilities.cpu(), boxes_in(outputs).cpu(), pass, dataset));
  metrics.update(Tally(chosen, pass.labels()).by_class(trained.classes));
  return metrics;
}

std::vector<Prediction> Detection::decode(const at::Tensor& outputs, const TrainedModel& trained) const {
  const at::Tensor probabilities = scores_in(outputs).softmax(1).contiguous();
  const at::Tensor chosen = choose_object(probabilities, trained.threshold);
  const at::Tensor boxes = boxes_in(outputs);
  const int64_t nothing = std::ssize(trained.classes);
  std::vector<Prediction> predictions(outputs.size(0));
  for (int64_t i = 0; i < outputs.size(0); ++i) {
    const float* const row = probabilities.const_data_ptr<float>() + i * (nothing + 1);
    const int64_t label = chosen.const_data_ptr<int64_t>()[i];
    Prediction& found = predictions[i] = {{}, row[label], {row, row + nothing}, {}, {}};
    if (label == nothing) continue;
    const auto box = boxes.accessor<float, 2>()[i];
    found.objects = {{trained.classes[label], row[label], {box[0], box[1], box[2], box[3]}}};
    found.label = found.objects.front().label;
    found.box = found.objects.front().box;
  }
  return predictions;
}

std::vector<std::string> Detection::cells(const Prediction& prediction, int decimals) const {
  std::vector<std::string> sides(4);
  for (int side = 0; prediction.box && side < 4; ++side)
    sides[side] = fmt::format("{:.{}f}", (*prediction.box)[side], decimals);
  return sides;
}

Json Detection::fields(const Prediction& prediction) const {
  Json box;
  for (int side = 0; prediction.box && side < 4; ++side)
    box.push_back(std::round(10.0 * (*prediction.box)[side]) / 10);
  return {{"box", box}};
}

}  // namespace imgnet
