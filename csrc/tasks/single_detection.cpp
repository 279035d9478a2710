#include "tasks/single_detection.h"

#include <ATen/ATen.h>

#include <numeric>

#include "base/random.h"
#include "data/lighting.h"
#include "data/manifest.h"
#include "models/boxes.h"
#include "models/familiarity.h"
#include "tasks/box_loss.h"
#include "tasks/class_loss.h"
#include "tasks/object_scores.h"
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
  ObjectScores::ByClass objects;
  const auto scores = probabilities.accessor<float, 2>();
  for (int64_t image = 0; image < pass.size(); ++image) {
    for (const Target& target : dataset.samples[pass.indices().const_data_ptr<int64_t>()[image]].targets)
      objects[target.label].truths.push_back({image, target.box, target.ignored});
    const auto box = boxes.accessor<float, 2>()[image];
    for (int64_t label = 0; label + 1 < scores.size(1); ++label)
      objects[label].found.push_back({image, {box[0], box[1], box[2], box[3]}, scores[image][label]});
  }
  return ObjectScores(std::move(objects), pass.size()).mean_average_precisions();
}

}  // namespace

std::vector<std::string> SingleDetection::warnings(const Dataset& dataset) const {
  const int64_t crowded =
      std::ranges::count_if(dataset.samples, [](const Sample& sample) { return sample.targets.size() > 1; });
  if (crowded == 0) return {};
  return {
      fmt::format("{} images have several objects, and this detector learns the largest of each; its mAP "
                  "counts the rest as missed",
                  crowded)};
}

Targets SingleDetection::targets(const Dataset& dataset) const {
  const at::Tensor boxes = at::empty({std::ssize(dataset.samples), 1, 4}, at::kFloat);
  auto* next = boxes.data_ptr<float>();
  for (const Sample& sample : dataset.samples)
    next = std::ranges::copy(sample.main_target() != nullptr ? sample.main_target()->box : Box(), next).out;
  return {at::tensor(dataset.labels(), at::kLong), boxes, at::empty({boxes.size(0), 0}, at::kFloat)};
}

void SingleDetection::complete(Batch& batch, uint64_t seed, int64_t epoch) const {
  const at::Tensor boxes = batch.boxes.squeeze(1);
  for (const at::Tensor& extra : {draw_regions(boxes, batch.indices, seed, epoch), boxes})
    batch.extras.push_back(extra.to(batch.labels.device(), at::kFloat, /*non_blocking=*/true));
}

Loss SingleDetection::loss(const LossPlan& plan, const Dataset& dataset, c10::Device device) const {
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
at::Tensor SingleDetection::calibrate(const TrainedModel& trained, const Dataset& decoded,
                                      const Loader& loader, bool /*balanced*/, at::Tensor val_outputs,
                                      Observer& observer) const {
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
double SingleDetection::calibration_cost(const Dataset& dataset) const {
  return static_cast<double>(std::min(dataset.indices(Split::train).size(), most_described) +
                             std::min(dataset.indices(Split::val).size(), most_described));
}

Metrics SingleDetection::measure(const at::Tensor& outputs, const Pass& pass) const {
  return detection_metrics(scores_in(outputs).argmax(1), outputs, pass);
}

Json SingleDetection::full_metrics(const at::Tensor& outputs, const Pass& pass, const TrainedModel& trained,
                                   const Dataset& dataset) const {
  const at::Tensor probabilities = scores_in(outputs).softmax(1);
  const at::Tensor chosen = choose_object(probabilities, trained.threshold);
  Json metrics = nlohmann::json(detection_metrics(chosen, outputs, pass));
  metrics.update(mean_average_precisions(probabilities.cpu(), boxes_in(outputs).cpu(), pass, dataset));
  metrics.update(Tally(chosen, pass.labels()).by_class(trained.classes));
  return metrics;
}

at::Tensor SingleDetection::margins(const at::Tensor& outputs, const TrainedModel& trained) const {
  const at::Tensor classes = scores_in(outputs).slice(1, 0, -1);
  const at::Tensor presence = classes.logsumexp(1) - scores_in(outputs).select(1, -1) -
                              std::log(trained.threshold / (1 - trained.threshold));
  if (classes.size(1) == 1) return presence.abs();
  const at::Tensor lead = -std::get<0>(classes.topk(2)).diff().squeeze(1);
  return at::where(presence < 0, -presence, at::minimum(presence, lead));
}

std::vector<Prediction> SingleDetection::decode(const at::Tensor& outputs,
                                                const TrainedModel& trained) const {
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

}  // namespace imgnet
