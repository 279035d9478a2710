#include "train/final_scores.h"

#include "base/csv.h"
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
    result.metrics[split_name(split)] = full_metrics(scores, pass, classifier);
    result.rows += prediction_rows(scores, pass, classifier, decoded);
  }
  return result;
}

}  // namespace imgnet
