#include "tasks/tagging.h"

#include <ATen/ATen.h>
#include <fmt/ranges.h>

#include <numeric>
#include <set>

#include "models/layers.h"
#include "tasks/class_loss.h"
#include "tasks/scoring.h"

namespace imgnet {
namespace {

at::Tensor tag_thresholds(const TrainedModel& trained) {
  std::vector<double> thresholds(trained.classes.size(), trained.threshold);
  for (const auto& [label, own] : trained.class_thresholds) thresholds[label] = own;
  return at::tensor(thresholds, at::kFloat);
}

// Each has a value for each tag.
struct TagScores {
  TagScores(const at::Tensor& logits, const at::Tensor& marks, const at::Tensor& decisions) {
    const at::Tensor truth = marks.to(at::kCPU, at::kDouble);
    const at::Tensor given = decisions.to(at::kCPU, at::kDouble);
    const at::Tensor hits = (given * truth).sum(0);
    count = truth.sum(0);
    recall = hits / count;
    precision = hits / given.sum(0);
    f1 = 2 * hits / (count + given.sum(0));
    const at::Tensor ranked = truth.gather(0, logits.cpu().argsort(/*stable=*/true, 0, /*descending=*/true));
    average_precision =
        (ranked * ranked.cumsum(0) / at::arange(1, truth.size(0) + 1).unsqueeze(1)).sum(0) / count;
    const at::Tensor specificity = (((1 - given) * (1 - truth)).sum(0) / (1 - truth).sum(0)).nan_to_num(1);
    const auto mean = [&](const at::Tensor& values) {
      return values.masked_select(count.gt(0)).mean().nan_to_num().item<double>();
    };
    overall = {given.eq(truth).all(1).to(at::kDouble).mean().item<double>(),
               mean((recall + specificity) / 2),
               at::binary_cross_entropy_with_logits(logits, marks).item<double>(),
               truth.size(0),
               {{"map", mean(average_precision)}, {"f1", mean(f1)}}};
  }

  at::Tensor count, recall, precision, f1, average_precision;
  Metrics overall;
};

// Platt's scaling: for each tag, the factor and the offset that make its probabilities likeliest on held-out
// images. They are drawn towards no change, so that a tag with few images keeps about what training gave it.
Calibration fit_platt_scaling(const at::Tensor& logits, const at::Tensor& marks) {
  const at::Tensor x = logits.to(at::kCPU, at::kDouble).t();
  const at::Tensor truth = marks.to(at::kCPU, at::kDouble).t();
  const at::Tensor inputs = at::stack({x, at::ones_like(x)}, 2);
  const at::Tensor unchanged = at::tensor({1.0, 0.0}, at::kDouble).view({1, 2, 1});
  at::Tensor line = unchanged.repeat({x.size(0), 1, 1});
  // The loss's curvature is at most this, so each step lowers it.
  const at::Tensor step = at::linalg_inv(inputs.mT().bmm(inputs) / 4 + at::eye(2, at::kDouble));
  for (int round = 0; round < 300; ++round)
    line -= step.bmm(inputs.mT().bmm(inputs.bmm(line).sigmoid() - truth.unsqueeze(2)) + line - unchanged);
  line = line.squeeze(2).to(at::kFloat);
  return {line.select(1, 0), line.select(1, 1)};
}

}  // namespace

void Tagging::check_trainable(const Dataset& dataset) const {
  const std::vector<int64_t> counts = dataset.class_counts(Split::train);
  if (counts.empty() || std::ranges::max(counts) == 0)
    throw Error("no training image in {} has a tag.", dataset.name);
}

void Tagging::check_classes(const std::vector<std::string>& classes, double /*threshold*/) const {
  if (classes.empty()) throw Error("it names no tag.");
}

Targets Tagging::targets(const Dataset& dataset) const {
  const int64_t count = std::ssize(dataset.samples);
  std::vector<int64_t> all(count);
  std::iota(all.begin(), all.end(), 0);
  return {at::tensor(dataset.labels(), at::kLong), at::empty({count, 0, 4}, at::kFloat),
          indicators(dataset, all)};
}

void Tagging::complete(Batch& batch, uint64_t /*seed*/, int64_t /*epoch*/) const {
  batch.extras = {batch.marks.to(batch.labels.device(), at::kFloat, /*non_blocking=*/true)};
}

Loss Tagging::loss(const LossPlan& plan, const Dataset& dataset, c10::Device device) const {
  // Smoothing draws each tag towards its own share: towards a half, it would swamp the rare ones.
  const at::Tensor shares =
      (at::tensor(dataset.class_counts(Split::train), at::kLong) / std::ssize(dataset.indices(Split::train)))
          .to(device, at::kFloat);
  return [=](const Outputs& outputs, const Batch& batch) {
    const at::Tensor logits = outputs.scores.to(at::kFloat);
    const at::Tensor wanted = at::lerp(batch.extras.front(), shares, plan.smoothing);
    if (plan.kind == LossKind::margin) return margin_loss(logits, wanted);
    return plan.kind == LossKind::squared_error ? at::mse_loss(logits.sigmoid(), wanted)
                                                : at::binary_cross_entropy_with_logits(logits, wanted);
  };
}

at::Tensor Tagging::chosen(const Outputs& outputs, const Batch& batch) const {
  return batch.labels + outputs.scores.detach().gt(0).ne(batch.extras.front()).any(1);
}

at::Tensor Tagging::calibrate(const TrainedModel& trained, const Dataset& decoded, const Loader& loader,
                              bool /*balanced*/, at::Tensor val_outputs, Observer& observer) const {
  const Pass pass = scoring_pass(loader, decoded.indices(Split::val));
  if (pass.size() < fewest_to_choose_by) return val_outputs;
  if (!val_outputs.defined()) val_outputs = predicted_outputs(trained, pass, observer);
  const Calibration calibration = fit_platt_scaling(val_outputs.detach(), pass.marks());
  calibration.fold_into(*trained.model->head());
  return calibration(val_outputs.cpu()).to(val_outputs.device());
}

Metrics Tagging::measure(const at::Tensor& outputs, const Pass& pass) const {
  return TagScores(outputs, pass.marks(), outputs.gt(0)).overall;
}

Json Tagging::full_metrics(const at::Tensor& outputs, const Pass& pass, const TrainedModel& trained,
                           const Dataset& /*dataset*/) const {
  const TagScores scores(outputs, pass.marks(), decide(outputs, trained));
  Json metrics = nlohmann::json(scores.overall);
  metrics["tags"] = Json::object();
  for (int64_t tag = 0; tag < outputs.size(1); ++tag) {
    const auto of = [&](const at::Tensor& values) { return values[tag].nan_to_num().item<double>(); };
    if (of(scores.count) == 0) continue;
    metrics["tags"][trained.classes[tag]] = {{"average_precision", of(scores.average_precision)},
                                             {"precision", of(scores.precision)},
                                             {"recall", of(scores.recall)},
                                             {"f1", of(scores.f1)},
                                             {"threshold", of(tag_thresholds(trained))},
                                             {"count", std::lround(of(scores.count))}};
  }
  return metrics;
}

// With no tag, the confidence is that of the likeliest one's absence.
std::vector<Prediction> Tagging::decode(const at::Tensor& outputs, const TrainedModel& trained) const {
  const at::Tensor shares = probabilities(outputs).contiguous();
  const at::Tensor given = decide(outputs, trained).contiguous();
  const at::Tensor order = shares.argsort(/*stable=*/true, 1, /*descending=*/true).contiguous();
  const int64_t tags = outputs.size(1);
  std::vector<Prediction> predictions(outputs.size(0));
  for (int64_t i = 0; i < outputs.size(0); ++i) {
    const float* const row = shares.const_data_ptr<float>() + i * tags;
    const int64_t* const surest = order.const_data_ptr<int64_t>() + i * tags;
    Prediction& found = predictions[i];
    found.probabilities.assign(row, row + tags);
    found.confidence = 1 - row[*surest];
    for (int64_t rank = 0; rank < tags; ++rank) {
      if (given.const_data_ptr<float>()[i * tags + surest[rank]] == 0) continue;
      found.tags.push_back(trained.classes[surest[rank]]);
      if (!found.label)
        std::tie(found.label, found.confidence) = std::pair(found.tags.front(), row[surest[rank]]);
    }
  }
  return predictions;
}

std::string Tagging::label_text(const Dataset& dataset, const Sample& sample) const {
  std::set<std::string> names;
  for (const Target& target : sample.targets) {
    if (target.label >= 0) names.insert(dataset.classes[target.label]);
  }
  return fmt::format("{}", fmt::join(names, ";"));
}

std::vector<std::string> Tagging::labels(const Prediction& prediction) const {
  std::vector<std::string> names = prediction.tags;
  std::ranges::sort(names);
  return names;
}

std::vector<std::string> Tagging::cells(const Prediction& prediction, int /*decimals*/) const {
  return {fmt::format("{}", fmt::join(prediction.tags, ";"))};
}

at::Tensor Tagging::probabilities(const at::Tensor& logits) const { return logits.sigmoid(); }

at::Tensor Tagging::losses(const at::Tensor& logits, const at::Tensor& indicators) const {
  return at::binary_cross_entropy_with_logits(logits, indicators, {}, {}, at::Reduction::None).sum(1);
}

at::Tensor Tagging::decide(const at::Tensor& logits, const TrainedModel& trained) const {
  return probabilities(logits).gt(tag_thresholds(trained).to(logits.device())).to(at::kFloat);
}

at::Tensor Tagging::margins(const at::Tensor& logits, const TrainedModel& trained) const {
  return (logits - tag_thresholds(trained).logit().to(logits.device())).abs().amin(1);
}

at::Tensor Tagging::dissent(const at::Tensor& logits, const at::Tensor& indicators) const {
  return (probabilities(logits) - indicators).abs().amax(1);
}

Calibration Tagging::calibration_for(const at::Tensor& scores, const at::Tensor& indicators,
                                     const at::Tensor& /*counts*/, bool /*balanced*/) const {
  const Calibration line = fit_platt_scaling(scores, indicators);
  constexpr double least_factor = 0.02;  // keeps the scores' order where they are no better than chance
  return {line.factors.clamp_min(least_factor), line.offsets};
}

// With true probabilities, F1 is highest at a threshold of half that F1 (Lipton and others, 2014). That
// varies less with the luck of the held-out images than their own best threshold does.
void Tagging::choose_thresholds(const at::Tensor& outputs, const Pass& pass, TrainedModel& trained) const {
  constexpr double fewest_of_a_tag = 5;
  const at::Tensor logits = outputs.cpu();
  const at::Tensor indicators = pass.marks().cpu();
  const at::Tensor counts = indicators.sum(0);
  const at::Tensor hits =
      indicators.gather(0, logits.argsort(/*stable=*/true, 0, /*descending=*/true)).cumsum(0);
  const at::Tensor best = (2 * hits / (counts + at::arange(1, logits.size(0) + 1).unsqueeze(1))).amax(0);
  for (int64_t tag = 0; tag < logits.size(1); ++tag) {
    if (counts[tag].item<double>() >= fewest_of_a_tag)
      trained.class_thresholds[tag] = best[tag].item<double>() / 2;
  }
}

void Tagging::lower_threshold(int64_t label, double probability, TrainedModel& trained) const {
  trained.class_thresholds[label] = std::min(tag_thresholds(trained)[label].item<double>(), probability);
}

}  // namespace imgnet
