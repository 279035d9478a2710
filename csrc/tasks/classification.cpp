#include "tasks/classification.h"

#include <ATen/ATen.h>

#include <cmath>

#include "data/manifest.h"
#include "models/layers.h"
#include "tasks/class_loss.h"
#include "tasks/scoring.h"

namespace imgnet {
namespace {

at::Tensor choose_class(const at::Tensor& probabilities, double threshold) {
  return threshold == 0.5 ? probabilities.argmax(1) : probabilities.select(1, 1).gt(threshold).to(at::kLong);
}

// The factor for a model's scores that makes their softmax likeliest on held-out images (temperature
// scaling). If `balanced`, each class counts equally.
double calibrating_factor(const at::Tensor& logits, const at::Tensor& labels, bool balanced) {
  const at::Tensor weights =
      balanced ? at::bincount(labels).index_select(0, labels).reciprocal() : at::ones({labels.numel()});
  // As in Platt's scaling the labels are not quite trusted, or a faultless score would ask for certainty.
  const double doubt = 1 / static_cast<double>(labels.numel() + 2);
  const at::Tensor wanted =
      (1 - doubt) * logits.gather(1, labels.unsqueeze(1)).squeeze(1) + doubt * logits.mean(1);
  // The loss is convex in the factor, so its slope's sign finds the minimum.
  double low = 1.0 / 32;
  double high = 32;
  for (int halving = 0; halving < 12; ++halving) {
    const double factor = std::sqrt(low * high);
    const at::Tensor expected = (logits * factor).softmax(1).mul_(logits).sum(1);
    ((expected - wanted).dot(weights).item<double>() > 0 ? high : low) = factor;
  }
  return std::sqrt(low * high);
}

}  // namespace

void Classification::check_trainable(const Dataset& dataset) const {
  const size_t training = dataset.indices(Split::train).size();
  if (training == 0) throw Error("{} has no training images.\n{}", dataset.name, layouts_understood);
  if (dataset.classes.size() < 2) {
    throw Error("{} has one class, \"{}\", of {} images; training needs two or more.\n{}", dataset.name,
                dataset.classes.front(), training, layouts_understood);
  }
  const std::vector<int64_t> counts = dataset.class_counts(Split::train);
  if (const auto missing = std::ranges::find(counts, 0); missing != counts.end()) {
    throw Error("{} has no training image of class \"{}\".\nAdd some, or remove the class.", dataset.name,
                dataset.classes[missing - counts.begin()]);
  }
}

void Classification::check_classes(const std::vector<std::string>& classes, double threshold) const {
  if (classes.size() < 2) throw Error("it names fewer than two classes.");
  if (threshold != 0.5 && classes.size() != 2)
    throw UsageError("threshold is for a detector or for two classes, not {}.", classes.size());
}

Targets Classification::targets(const Dataset& dataset) const {
  return {at::tensor(dataset.labels(), at::kLong), at::empty({std::ssize(dataset.samples), 0, 4}, at::kFloat),
          at::empty({std::ssize(dataset.samples), 0}, at::kFloat)};
}

Loss Classification::loss(const LossPlan& plan, const Dataset& dataset, c10::Device device) const {
  return [class_loss = ClassLoss(plan, dataset.class_counts(Split::train), device)](
             const Outputs& outputs, const Batch& batch) { return class_loss(outputs.scores, batch.labels); };
}

at::Tensor Classification::calibrate(const TrainedModel& trained, const Dataset& decoded,
                                     const Loader& loader, bool balanced, at::Tensor val_outputs,
                                     Observer& observer) const {
  const Pass pass = scoring_pass(loader, decoded.indices(Split::val));
  if (pass.size() < fewest_to_choose_by) return val_outputs;
  if (!val_outputs.defined()) val_outputs = predicted_outputs(*trained.model, pass, observer);
  const double factor = calibrating_factor(val_outputs.cpu(), pass.labels().cpu(), balanced);
  for (const at::Tensor& parameter : trained.model->head()->parameters()) parameter.detach().mul_(factor);
  return val_outputs * factor;
}

Metrics Classification::measure(const at::Tensor& outputs, const Pass& pass) const {
  return Tally(outputs.argmax(1), pass.labels()).metrics(at::cross_entropy_loss(outputs, pass.labels()));
}

Json Classification::full_metrics(const at::Tensor& outputs, const Pass& pass, const TrainedModel& trained,
                                  const Dataset& /*dataset*/) const {
  const Tally tally(choose_class(outputs.softmax(1), trained.threshold), pass.labels());
  Json metrics = nlohmann::json(tally.metrics(at::cross_entropy_loss(outputs, pass.labels())));
  metrics.update(tally.by_class(trained.classes));
  return metrics;
}

std::vector<Prediction> Classification::decode(const at::Tensor& outputs, const TrainedModel& trained) const {
  const at::Tensor probabilities = outputs.softmax(1).contiguous();
  const at::Tensor chosen = choose_class(probabilities, trained.threshold);
  std::vector<Prediction> predictions;
  for (int64_t i = 0; i < outputs.size(0); ++i) {
    const float* const row = probabilities.const_data_ptr<float>() + i * outputs.size(1);
    const int64_t label = chosen.const_data_ptr<int64_t>()[i];
    predictions.push_back({trained.classes[label], row[label], {row, row + outputs.size(1)}, {}, {}});
  }
  return predictions;
}

}  // namespace imgnet
