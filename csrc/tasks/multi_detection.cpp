#include "tasks/multi_detection.h"

#include <ATen/ATen.h>

#include "models/boxes.h"
#include "models/suppression.h"
#include "tasks/assignment.h"
#include "tasks/object_scores.h"

namespace imgnet {
namespace {

// An image's marks are one of these for each of its boxes.
struct ObjectMark {
  float label, ignored;
};

std::vector<std::vector<Target>> true_objects(const at::Tensor& all_boxes, const at::Tensor& all_marks) {
  const at::Tensor boxes = all_boxes.cpu().contiguous();
  const at::Tensor marks = all_marks.cpu().contiguous();
  std::vector<std::vector<Target>> objects(boxes.size(0));
  for (int64_t image = 0; image < boxes.size(0); ++image) {
    auto mark = items_in<ObjectMark>(marks[image]).begin();
    for (const Box& box : items_in<Box>(boxes[image])) {
      if (!is_empty(box)) objects[image].push_back({std::lround(mark->label), box, mark->ignored > 0});
      ++mark;
    }
  }
  return objects;
}

ObjectScores score_objects(const at::Tensor& outputs, const std::vector<std::vector<Target>>& truths) {
  const at::Tensor rows = outputs.cpu().contiguous();
  ObjectScores::ByClass objects;
  for (int64_t image = 0; image < rows.size(0); ++image) {
    for (const Target& target : truths[image])
      objects[target.label].truths.push_back({image, target.box, target.ignored});
    for (const FoundObject& found : objects_in(rows, image))
      objects[std::lround(found.label)].found.push_back({image, found.box, found.score});
  }
  return {std::move(objects), rows.size(0)};
}

ObjectScores score_objects(const at::Tensor& outputs, const Pass& pass) {
  return score_objects(outputs, true_objects(pass.boxes(), pass.marks()));
}

Metrics object_metrics(const ObjectScores& scores, double threshold) {
  const std::vector<bool> faulty = scores.faulty_images(threshold);
  const double accuracy =
      static_cast<double>(std::ranges::count(faulty, false)) / static_cast<double>(faulty.size());
  return {accuracy, accuracy, scores.loss(), std::ssize(faulty), scores.mean_average_precisions()};
}

// Until one is chosen.
constexpr double usual_threshold = 0.5;

}  // namespace

TaskDefaults MultiDetection::defaults() const {
  return {.model = "multi_detector",
          .recipe = "detect",
          .transfer_recipe = "",
          .images_to_show = {},
          .labels = "boxes",
          .has_rival_classes = false};
}

Targets MultiDetection::targets(const Dataset& dataset) const {
  const int64_t count = std::ssize(dataset.samples);
  const int64_t most = std::max<int64_t>(1, dataset.most_targets());
  Targets all{at::zeros({count}, at::kLong), at::zeros({count, most, 4}, at::kFloat),
              at::zeros({count, 2 * most}, at::kFloat)};
  const std::span<Box> boxes = items_in<Box>(all.boxes);
  const std::span<ObjectMark> marks = items_in<ObjectMark>(all.marks);
  for (int64_t image = 0; image < count; ++image) {
    for (int64_t place = image * most; const Target& target : dataset.samples[image].targets) {
      boxes[place] = target.box;
      marks[place++] = {static_cast<float>(target.label), target.ignored ? 1.F : 0.F};
    }
  }
  return all;
}

Loss MultiDetection::loss(const LossPlan& /*plan*/, const Dataset& /*dataset*/,
                          c10::Device /*device*/) const {
  return [](const Outputs& outputs, const Batch& batch) {
    std::vector<std::vector<Target>> objects = true_objects(batch.boxes, batch.marks);
    for (std::vector<Target>& own : objects)
      std::erase_if(own, [](const Target& target) { return target.label < 0; });
    return aligned_loss(outputs, objects);
  };
}

// One object more than any image has is enough to show a false alarm.
at::Tensor MultiDetection::chosen(const Outputs& outputs, const Batch& batch) const {
  const std::vector<bool> faulty =
      score_objects(suppress_overlaps(outputs, batch.boxes.size(1) + 1, usual_threshold),
                    true_objects(batch.boxes, batch.marks))
          .faulty_images(usual_threshold);
  return at::tensor(std::vector<int64_t>(faulty.begin(), faulty.end()), at::kLong).to(batch.labels.device());
}

void MultiDetection::choose_thresholds(const at::Tensor& outputs, const Pass& pass,
                                       TrainedModel& trained) const {
  trained.threshold = score_objects(outputs, pass).best_threshold();
}

Metrics MultiDetection::measure(const at::Tensor& outputs, const Pass& pass) const {
  return object_metrics(score_objects(outputs, pass), usual_threshold);
}

Json MultiDetection::full_metrics(const at::Tensor& outputs, const Pass& pass, const TrainedModel& trained,
                                  const Dataset& /*dataset*/) const {
  const ObjectScores scores = score_objects(outputs, pass);
  Json metrics = nlohmann::json(object_metrics(scores, trained.threshold));
  metrics.update(scores.by_class(trained.classes, trained.threshold));
  return metrics;
}

std::vector<Prediction> MultiDetection::decode(const at::Tensor& outputs, const TrainedModel& trained) const {
  const at::Tensor rows = outputs.contiguous();
  std::vector<Prediction> predictions(rows.size(0));
  for (int64_t image = 0; image < rows.size(0); ++image) {
    Prediction& result = predictions[image];
    result.probabilities.resize(trained.classes.size());
    for (const FoundObject& found : objects_in(rows, image)) {
      const size_t label = std::lround(found.label);
      result.probabilities[label] = std::max(result.probabilities[label], found.score);
      if (found.score > trained.threshold)
        result.objects.push_back({trained.classes[label], found.score, found.box});
    }
    const float surest = std::ranges::max(result.probabilities);
    result.confidence = result.objects.empty() ? 1 - surest : surest;
    if (result.objects.empty()) continue;
    result.label = result.objects.front().label;
    result.box = result.objects.front().box;
  }
  return predictions;
}

// One for each hit, miss and false alarm, or else for the image.
std::vector<Comparison> MultiDetection::compare(const at::Tensor& outputs, const Pass& pass,
                                                const TrainedModel& trained,
                                                const Dataset& /*dataset*/) const {
  const std::vector<Outcome> outcomes = score_objects(outputs, pass).outcomes(trained.threshold);
  std::vector<Comparison> comparisons;
  auto next = outcomes.begin();
  for (int64_t image = 0; image < pass.size(); ++image) {
    const int64_t sample = pass.indices().const_data_ptr<int64_t>()[image];
    if (next == outcomes.end() || next->image != image) comparisons.push_back({sample, "", {}, {}});
    for (; next != outcomes.end() && next->image == image; ++next) {
      const std::string name = next->label >= 0 ? trained.classes[next->label] : "(another class)";
      Comparison& row =
          comparisons.emplace_back(sample, is_empty(next->truth) ? "" : name, Prediction(), Prediction());
      if (!is_empty(next->truth)) row.truth.box = next->truth;
      if (!is_empty(next->found)) row.found = {name, next->score, {}, next->found, {}};
    }
  }
  return comparisons;
}

}  // namespace imgnet
