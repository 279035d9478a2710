#include "tasks/classification.h"

#include <ATen/ATen.h>

#include <cmath>

#include "data/manifest.h"
#include "models/layers.h"
#include "tasks/class_loss.h"
#include "tasks/scoring.h"

namespace imgnet {
namespace {

// A class that is chosen whenever its probability is above a threshold.
struct Favoured {
  int64_t label;
  double threshold;
};

std::optional<Favoured> favoured_class(const TrainedModel& trained) {
  if (trained.threshold != 0.5) return Favoured{1, trained.threshold};
  if (trained.class_thresholds.empty()) return {};
  return Favoured{trained.class_thresholds.begin()->first, trained.class_thresholds.begin()->second};
}

at::Tensor choose_class(const at::Tensor& probabilities, const TrainedModel& trained) {
  const auto favoured = favoured_class(trained);
  if (!favoured) return probabilities.argmax(1);
  const at::Tensor above = probabilities.select(1, favoured->label).gt(favoured->threshold);
  return at::where(above, favoured->label,
                   trained.threshold != 0.5 ? at::zeros_like(above, at::kLong) : probabilities.argmax(1));
}

// As in Platt's scaling the labels are not quite trusted, or a faultless score would ask for certainty.
at::Tensor doubted(const at::Tensor& indicators) {
  const double doubt = 1 / static_cast<double>(indicators.size(0) + 2);
  return (1 - doubt) * indicators + doubt / static_cast<double>(indicators.size(1));
}

// The factor for a model's scores that makes their softmax likeliest on held-out images (temperature
// scaling). If `balanced`, each class counts equally.
double calibrating_factor(const at::Tensor& logits, const at::Tensor& labels, bool balanced) {
  const at::Tensor weights =
      balanced ? at::bincount(labels).index_select(0, labels).reciprocal() : at::ones({labels.numel()});
  const at::Tensor wanted = (doubted(at::one_hot(labels, logits.size(1))) * logits).sum(1);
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

// The mix of `inputs`, images x classes x 2, whose softmax is likeliest, by Newton's method. It is drawn
// towards `usual`, which decides where the images are few.
at::Tensor likeliest_mix(const at::Tensor& inputs, const at::Tensor& wanted, const at::Tensor& weights,
                         const at::Tensor& usual) {
  const auto cost = [&](const at::Tensor& mix) {
    return ((mix - usual).square().sum() / 2 -
            (inputs.matmul(mix).log_softmax(1) * wanted).sum(1).dot(weights))
        .item<double>();
  };
  at::Tensor mix = usual;
  for (int round = 0; round < 12; ++round) {
    const at::Tensor shares = inputs.matmul(mix).softmax(1).unsqueeze(2);
    const at::Tensor centred = (inputs - (shares * inputs).sum(1, /*keepdim=*/true)).flatten(0, 1);
    const at::Tensor curvature = centred.t().mm(centred * (shares * weights.view({-1, 1, 1})).view({-1, 1}));
    const at::Tensor slope = mix - usual - centred.t().mv((wanted * weights.unsqueeze(1)).flatten());
    at::Tensor step = at::linalg_solve(curvature + at::eye(2, at::kFloat), slope);
    const auto settled = [&] { return !(step.abs().max().item<double>() > 1e-3); };
    for (const double before = cost(mix); !settled() && !(cost(mix - step) < before);) step /= 2;
    if (settled()) break;
    mix = mix - step;
  }
  return mix;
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
  if (!val_outputs.defined()) val_outputs = predicted_outputs(trained, pass, observer);
  const double factor = calibrating_factor(val_outputs.cpu(), pass.labels().cpu(), balanced);
  for (const at::Tensor& parameter : trained.model->head()->parameters()) parameter.detach().mul_(factor);
  return val_outputs * factor;
}

Metrics Classification::measure(const at::Tensor& outputs, const Pass& pass) const {
  return Tally(outputs.argmax(1), pass.labels()).metrics(at::cross_entropy_loss(outputs, pass.labels()));
}

Json Classification::full_metrics(const at::Tensor& outputs, const Pass& pass, const TrainedModel& trained,
                                  const Dataset& /*dataset*/) const {
  const Tally tally(choose_class(outputs.softmax(1), trained), pass.labels());
  Json metrics = nlohmann::json(tally.metrics(at::cross_entropy_loss(outputs, pass.labels())));
  metrics.update(tally.by_class(trained.classes));
  return metrics;
}

std::vector<Prediction> Classification::decode(const at::Tensor& outputs, const TrainedModel& trained) const {
  const at::Tensor shares = probabilities(outputs).contiguous();
  const at::Tensor chosen = choose_class(shares, trained);
  std::vector<Prediction> predictions;
  for (int64_t i = 0; i < outputs.size(0); ++i) {
    const float* const row = shares.const_data_ptr<float>() + i * outputs.size(1);
    const int64_t label = chosen.const_data_ptr<int64_t>()[i];
    predictions.push_back({trained.classes[label], row[label], {row, row + outputs.size(1)}, {}, {}});
  }
  return predictions;
}

at::Tensor Classification::probabilities(const at::Tensor& logits) const { return logits.softmax(1); }

at::Tensor Classification::losses(const at::Tensor& logits, const at::Tensor& indicators) const {
  return -(logits.log_softmax(1) * indicators).sum(1);
}

at::Tensor Classification::decide(const at::Tensor& logits, const TrainedModel& trained) const {
  return at::one_hot(choose_class(probabilities(logits), trained), logits.size(1)).to(at::kFloat);
}

at::Tensor Classification::margins(const at::Tensor& logits, const TrainedModel& trained) const {
  at::Tensor lead = -std::get<0>(logits.topk(2)).diff().squeeze(1);
  const auto favoured = favoured_class(trained);
  if (!favoured) return lead;
  const at::Tensor odds = probabilities(logits.to(at::kDouble)).select(1, favoured->label).logit();
  return at::minimum(lead,
                     (odds - std::log(favoured->threshold / (1 - favoured->threshold))).abs().to(at::kFloat));
}

at::Tensor Classification::dissent(const at::Tensor& logits, const at::Tensor& /*indicators*/) const {
  return probabilities(logits).amax(1);
}

// Regression favours the common classes, by an amount that depends on the data. So besides a temperature, the
// share of each class's log odds to take away is fitted.
Calibration Classification::calibration_for(const at::Tensor& scores, const at::Tensor& indicators,
                                            const at::Tensor& counts, bool balanced) const {
  constexpr double fewest_to_weigh_fully = 10;  // or a class's one image would count as much as a thousand
  constexpr double least_factor = 0.02;  // keeps the scores' order where they are no better than chance
  const at::Tensor rarity = counts.clamp_min(1).log().mean() - counts.clamp_min(1).log();
  const at::Tensor weights =
      balanced ? indicators.mv(counts.clamp_min(fewest_to_weigh_fully).reciprocal()) : indicators.sum(1);
  at::Tensor mix = at::tensor({1.F, balanced ? 0.5F : 0.F});
  if (scores.size(0) >= fewest_to_choose_by)
    mix = likeliest_mix(at::stack({scores, rarity.expand_as(scores)}, 2), doubted(indicators),
                        weights / weights.mean(), mix);
  return {mix[0].clamp_min(least_factor).expand_as(rarity), mix[1] * rarity};
}

void Classification::lower_threshold(int64_t label, double probability, TrainedModel& trained) const {
  if (trained.classes.size() == 2) {
    trained.threshold =
        label == 1 ? std::min(trained.threshold, probability) : std::max(trained.threshold, 1 - probability);
  } else if (probability < 0.5) {
    trained.class_thresholds[label] = probability;
  }
}

}  // namespace imgnet
