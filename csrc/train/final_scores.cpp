#include "train/final_scores.h"

#include "base/csv.h"
#include "data/splits.h"
#include "models/network.h"
#include "train/calibration.h"
#include "train/test_loop.h"

namespace imgnet {
namespace {

std::string prediction_rows(const at::Tensor& device_outputs, const Pass& pass, const Classifier& classifier,
                            const Dataset& decoded) {
  const at::Tensor outputs = device_outputs.cpu();
  const int64_t classes = std::ssize(classifier.classes);
  const at::Tensor probabilities = outputs.narrow(1, 0, classes).softmax(1);
  const at::Tensor chosen = classifier.choose(probabilities);
  std::string rows;
  for (int64_t i = 0; i < pass.size(); ++i) {
    const Sample& sample = decoded.samples[pass.indices().const_data_ptr<int64_t>()[i]];
    const int64_t label = chosen.const_data_ptr<int64_t>()[i];
    std::vector<std::string> cells{sample.path, classifier.classes[sample.label], split_name(sample.split),
                                   classifier.classes[label],
                                   fmt::format("{:.6f}", probabilities.accessor<float, 2>()[i][label])};
    for (int side = 0; classifier.finds_boxes() && side < 8; ++side) {
      const float value = side < 4 ? outputs.accessor<float, 2>()[i][classes + side] : sample.box[side - 4];
      cells.push_back((side < 4 ? label : sample.label) == classes - 1 ? "" : fmt::format("{:.4f}", value));
    }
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

FinalScores score_kept_weights(const Trainer& trainer, const Classifier& classifier, const Dataset& decoded,
                               const Options& options, const Placement& placement, Observer& observer) {
  Model& model = *classifier.model;
  const bool calibrate = options.flag("calibrate");
  if (calibrate && classifier.finds_boxes()) calibrate_detector(classifier, decoded, placement, observer);
  FinalScores result;
  for (const Split split : {Split::val, Split::test}) {
    const Pass pass = trainer.scoring_pass(split);
    if (pass.size() == 0) continue;
    const bool plain_validation = split == Split::val && !classifier.finds_boxes();
    at::Tensor scores =
        plain_validation && model.view_count() == 1 ? trainer.kept_val_scores() : at::Tensor();
    if (!scores.defined()) scores = predicted_scores(model, pass, observer);
    if (plain_validation && calibrate && pass.size() >= fewest_to_choose_by) {
      const double factor = calibrating_factor(scores, pass.targets(), options.flag("balance"));
      dynamic_cast<Network&>(model).scale_scores(factor);
      scores = scores * factor;
    }
    result.metrics[split_name(split)] = full_metrics(scores, pass, classifier, decoded);
    result.rows += prediction_rows(scores, pass, classifier, decoded);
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
