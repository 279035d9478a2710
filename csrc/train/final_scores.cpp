#include "train/final_scores.h"

#include <fmt/ranges.h>

#include "base/csv.h"
#include "data/splits.h"
#include "tasks/recall.h"
#include "tasks/scoring.h"
#include "train/history.h"
#include "train/run_folder.h"

namespace imgnet {
namespace {

std::string prediction_header(const Task& task) {
  std::string header(predictions_header);
  for (const char* const prefix : {",", ",true_"}) {
    for (const std::string& column : task.columns()) header += prefix + column;
  }
  return header + '\n';
}

std::string prediction_rows(const at::Tensor& outputs, const Pass& pass, const TrainedModel& trained,
                            const Dataset& decoded) {
  std::string rows;
  for (const auto& [index, label, found, truth] : trained.task->compare(outputs, pass, trained, decoded)) {
    const Sample& sample = decoded.samples[index];
    std::vector<std::string> cells{sample.path, label, split_name(sample.split),
                                   fmt::format("{}", fmt::join(trained.task->labels(found), ";")),
                                   fmt::format("{:.6f}", found.confidence)};
    std::ranges::move(trained.task->cells(found, 4), std::back_inserter(cells));
    std::ranges::move(trained.task->cells(truth, 4), std::back_inserter(cells));
    rows += csv_line(cells);
  }
  return rows;
}

// A gap counts if it is over 5 points, and over 2.5 of its standard errors.
std::optional<std::string> describe_gap(const Json& metrics) {
  if (!metrics.contains("val") || !metrics.contains("test") ||
      nlohmann::json(metrics["val"]).get<Metrics>().is_of_objects())
    return {};
  const auto [val, test] =
      std::pair<double, double>(metrics["val"]["balanced_accuracy"], metrics["test"]["balanced_accuracy"]);
  const auto variance = [&](double score, const char* split) {
    return score * (1 - score) / metrics[split]["count"].get<double>();
  };
  if (std::abs(val - test) < std::max(0.05, 2.5 * std::sqrt(variance(val, "val") + variance(test, "test"))))
    return {};
  return fmt::format(
      "validation scores {:.1f}% and the test {:.1f}%, a wider gap than chance explains; {}", 100 * val,
      100 * test,
      val > test ? "the test images differ from the training images, so expect the lower score on new ones"
                 : "the test images are easier, so do not count on the higher score");
}

std::optional<std::string> describe_strict_gap(const Json& metrics) {
  if (!metrics.contains("val") || !is_much_stricter(metrics["val"])) return {};
  return fmt::format(
      "validation scores {:.1f}%, but {:.1f}% when each image's look-alikes are kept out of training; expect "
      "the "
      "lower score on images from new scenes",
      100 * metrics["val"]["accuracy"].get<double>(), 100 * metrics["val"]["strict_accuracy"].get<double>());
}

// The accuracy, had each image that has look-alikes been scored as the frozen net's head does without them.
double strict_accuracy(const at::Tensor& outputs, const Dataset& decoded, const LadderRecord& ladder,
                       const TrainedModel& trained) {
  const std::vector<int64_t> samples = decoded.indices(Split::val);
  const at::Tensor right =
      trained.task->labelling()->is_right(outputs.cpu(), Labelling::indicators(decoded, samples), trained);
  for (const auto& [sample, right_without] : ladder.without_look_alikes) {
    const auto found = std::ranges::lower_bound(samples, sample);
    if (found != samples.end() && *found == sample)
      right.data_ptr<bool>()[found - samples.begin()] = right_without;
  }
  return right.to(at::kDouble).mean().item<double>();
}

// Returns the final outputs for the validation images, if they are at hand.
at::Tensor adjust(TrainedModel& trained, const Validation& validation, const Loader& loader,
                  const TrainingPlan& plan, std::vector<std::string>& warnings, Observer& observer) {
  const Task& task = *trained.task;
  const std::vector<int64_t> samples = validation.dataset.indices(Split::val);
  at::Tensor outputs =
      validation.outputs.defined() ? validation.outputs.to(loader.placement().device) : at::Tensor();
  if (plan.calibrate && !validation.cross_validated)
    outputs = task.calibrate(trained, validation.dataset, loader, plan.loss.balance, outputs, observer);
  if (samples.empty()) {
    if (!plan.recall.empty()) warnings.emplace_back("there are no validation images to set the recall by");
    return {};
  }
  const Pass pass = scoring_pass(loader, samples);
  if (!outputs.defined()) outputs = predicted_outputs(trained, pass, observer);
  if (plan.calibrate && trained.threshold == 0.5) task.choose_thresholds(outputs, pass, trained);
  if (task.labelling() == nullptr) return outputs;
  const at::Tensor indicators = Labelling::indicators(validation.dataset, samples);
  std::ranges::move(meet_recall_goals(parse_recall_goals(plan.recall, task, trained.classes), outputs.cpu(),
                                      indicators, trained),
                    std::back_inserter(warnings));
  return validation.cross_validated ? outputs
                                    : with_close_calls_redone(outputs, trained, loader, samples, observer);
}

}  // namespace

FinalScores score_kept_weights(TrainedModel& trained, const Validation& validation,
                               const LadderRecord& ladder, const Loader& loader, const TrainingPlan& plan,
                               Observer& observer) {
  const Task& task = *trained.task;
  const Dataset& decoded = validation.dataset;
  std::vector<std::string> warnings;
  const at::Tensor val_outputs = adjust(trained, validation, loader, plan, warnings, observer);
  FinalScores result{.rows = prediction_header(task)};
  Json& metrics = result.metrics;
  std::vector<Suspect> suspects = ladder.suspects;
  for (const Split split : {Split::val, Split::test}) {
    const std::vector<int64_t> samples = decoded.indices(split);
    if (samples.empty()) continue;
    const Pass pass = scoring_pass(loader, samples);
    const at::Tensor outputs = split == Split::val && val_outputs.defined()
                                   ? val_outputs
                                   : predicted_outputs(trained, pass, observer);
    metrics[split_name(split)] = task.full_metrics(outputs, pass, trained, decoded);
    result.rows += prediction_rows(outputs, pass, trained, decoded);
    metrics["independent"][split_name(split)] = count_independent(decoded, split);
    if (task.labelling() == nullptr) continue;
    metrics["precision_recall"] =
        precision_recall_curves(parse_recall_goals(plan.recall, task, trained.classes), outputs.cpu(),
                                Labelling::indicators(decoded, samples), trained);
    if (ladder.rungs.empty()) continue;
    if (split == Split::val)
      metrics["val"]["strict_accuracy"] = strict_accuracy(outputs, decoded, ladder, trained);
    if (split == Split::test || (!validation.cross_validated && ladder.fold.empty()))
      std::ranges::move(find_suspects(outputs.cpu(), samples, trained, decoded),
                        std::back_inserter(suspects));
  }
  if (!ladder.rungs.empty()) {
    metrics["rungs"] = ladder.rungs;
    result.suspects = suspects_table(suspects, decoded);
  }
  if (validation.cross_validated) {
    if (metrics.contains("val")) metrics["val"]["cross_validated"] = true;
    const auto missing = describe_missing_classes(decoded, Split::val, decoded.class_counts(Split::train));
    if (missing || !metrics.contains("val"))
      warnings.push_back(
          missing.value_or("no training image can be cross-validated, since no class has two "
                           "unrelated ones that are new to the starting weights"));
  }
  for (const auto& gap : {describe_strict_gap(metrics), describe_gap(metrics)}) {
    if (gap) warnings.push_back(*gap);
  }
  metrics["warnings"] = decoded.warnings;
  for (const std::string& warning : warnings) {
    metrics["warnings"].push_back(warning);
    observer.message("note: " + warning);
  }
  return result;
}

}  // namespace imgnet
