#include "train/metrics.h"

#include <ATen/ATen.h>

#include <cmath>
#include <numeric>

#include "models/boxes.h"
#include "train/average_precision.h"

namespace imgnet {
namespace {

// Not a number for a class with no images.
at::Tensor recall_by_class(const at::Tensor& predictions, const at::Tensor& targets) {
  return at::bincount(targets.cpu(), predictions.eq(targets).to(at::kCPU, at::kDouble)) /
         at::bincount(targets.cpu());
}

Metrics metrics_of(const at::Tensor& predictions, const at::Tensor& targets, const at::Tensor& mean_loss) {
  return {predictions.eq(targets).to(at::kDouble).mean().item<double>(),
          recall_by_class(predictions, targets).nanmean().item<double>(), mean_loss.item<double>(),
          targets.numel()};
}

at::Tensor class_scores(const at::Tensor& outputs, const Pass& pass) {
  return pass.boxes().defined() ? outputs.slice(1, 0, -4) : outputs;
}

at::Tensor overlaps_of(const at::Tensor& outputs, const Pass& pass) {
  return overlap(outputs.slice(1, -4), pass.boxes());
}

// An object that is taken for nothing has no box, and so no overlap.
Metrics metrics_of(const at::Tensor& predictions, const at::Tensor& outputs, const Pass& pass) {
  const at::Tensor scores = class_scores(outputs, pass);
  Metrics metrics = metrics_of(predictions, pass.targets(), at::cross_entropy_loss(scores, pass.targets()));
  if (pass.boxes().defined()) {
    const int64_t nothing = scores.size(1) - 1;
    const at::Tensor objects = pass.targets().ne(nothing).sum().clamp_min(1);
    metrics.mean_iou =
        ((overlaps_of(outputs, pass) * predictions.ne(nothing)).sum() / objects).item<double>();
  }
  return metrics;
}

// An image's one box counts as a detection of every class, with that class's probability.
Json mean_average_precisions(const at::Tensor& probabilities, const at::Tensor& boxes, const Pass& pass,
                             const Dataset& dataset) {
  std::map<std::string, std::vector<ScoredBox>> truths;
  for (int64_t image = 0; image < pass.size(); ++image) {
    for (const auto& [name, box] : dataset.samples[pass.indices().const_data_ptr<int64_t>()[image]].objects)
      truths[name].push_back({image, box});
  }
  double at_half = 0;
  double at_all = 0;
  for (const auto& [name, objects] : truths) {
    const int64_t label = std::ranges::find(dataset.classes, name) - dataset.classes.begin();
    std::vector<ScoredBox> found;
    for (int64_t image = 0; label < std::ssize(dataset.classes) && image < pass.size(); ++image) {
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

void to_json(nlohmann::json& json, const Metrics& metrics) {
  json = {{"accuracy", metrics.accuracy},
          {"balanced_accuracy", metrics.balanced_accuracy},
          {"loss", metrics.loss},
          {"count", metrics.count}};
  if (metrics.mean_iou) json["mean_iou"] = *metrics.mean_iou;
}

void from_json(const nlohmann::json& json, Metrics& metrics) {
  metrics = {json.at("accuracy"), json.at("balanced_accuracy"), json.at("loss"), json.at("count")};
  if (json.contains("mean_iou")) metrics.mean_iou = json["mean_iou"].get<double>();
}

Metrics measure(const at::Tensor& outputs, const Pass& pass) {
  return pass.size() == 0 ? Metrics() : metrics_of(class_scores(outputs, pass).argmax(1), outputs, pass);
}

Json full_metrics(const at::Tensor& outputs, const Pass& pass, const Classifier& classifier,
                  const Dataset& dataset) {
  const at::Tensor& targets = pass.targets();
  const at::Tensor probabilities = class_scores(outputs, pass).softmax(1);
  const at::Tensor predictions = classifier.choose(probabilities);
  Json metrics = nlohmann::json(metrics_of(predictions, outputs, pass));
  if (pass.boxes().defined())
    metrics.update(mean_average_precisions(probabilities.cpu(), outputs.slice(1, -4).cpu(), pass, dataset));
  metrics["majority"] = at::bincount(targets).max().item<double>() / static_cast<double>(targets.numel());
  const at::Tensor recall = recall_by_class(predictions, targets);
  for (int64_t label = 0; label < recall.numel(); ++label) {
    const auto value = recall[label].item<double>();
    if (!std::isnan(value)) metrics["recall"][classifier.classes[label]] = value;
  }
  return metrics;
}

Totals::Totals(const Pass& pass)
    : loss_sum(at::zeros({}, pass.targets().options().dtype(at::kDouble))),
      predictions(at::zeros_like(pass.targets())) {}

void Totals::add(const at::Tensor& mean_loss, const at::Tensor& chosen, int64_t start) {
  loss_sum.add_(mean_loss, chosen.numel());
  predictions.narrow(0, start, chosen.numel()).copy_(chosen);
}

Metrics Totals::mean(const Pass& pass) const {
  return metrics_of(predictions.narrow(0, 0, pass.size()), pass.targets(), loss_sum / pass.size());
}

}  // namespace imgnet
