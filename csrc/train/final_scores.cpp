#include "train/final_scores.h"

#include <fmt/ranges.h>

#include "base/csv.h"
#include "data/splits.h"
#include "tasks/scoring.h"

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
  const int64_t* index = pass.indices().const_data_ptr<int64_t>();
  for (const Prediction& found : trained.task->decode(outputs.cpu(), trained)) {
    const Sample& sample = decoded.samples[*index++];
    Prediction truth;
    if (const Target* const main = sample.main_target()) truth.box = main->box;
    for (const Target& target : sample.targets) {
      if (target.label >= 0) truth.tags.push_back(decoded.classes[target.label]);
    }
    std::vector<std::string> cells{sample.path, trained.task->label_text(decoded, sample),
                                   split_name(sample.split),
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
  if (!metrics.contains("val") || !metrics.contains("test")) return {};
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

}  // namespace

FinalScores score_kept_weights(const Trainer& trainer, const TrainedModel& trained, const Dataset& decoded,
                               const TrainingPlan& plan, Observer& observer) {
  const Task& task = *trained.task;
  at::Tensor val_outputs = trained.model->view_count() == 1 ? trainer.kept_val_outputs() : at::Tensor();
  if (plan.calibrate)
    val_outputs =
        task.calibrate(trained, decoded, trainer.loader(), plan.loss.balance, val_outputs, observer);
  FinalScores result{.rows = prediction_header(task)};
  for (const Split split : {Split::val, Split::test}) {
    const Pass pass = scoring_pass(trainer.loader(), decoded.indices(split));
    if (pass.size() == 0) continue;
    const at::Tensor outputs = split == Split::val && val_outputs.defined()
                                   ? val_outputs
                                   : predicted_outputs(*trained.model, pass, observer);
    result.metrics[split_name(split)] = task.full_metrics(outputs, pass, trained, decoded);
    result.rows += prediction_rows(outputs, pass, trained, decoded);
    result.metrics["independent"][split_name(split)] = count_independent(decoded, split);
  }
  result.metrics["warnings"] = decoded.warnings;
  if (const auto gap = describe_gap(result.metrics)) {
    result.metrics["warnings"].push_back(*gap);
    observer.message("note: " + *gap);
  }
  return result;
}

}  // namespace imgnet
