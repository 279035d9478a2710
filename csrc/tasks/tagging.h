#pragma once

#include "tasks/labelling.h"

namespace imgnet {

// Any number of classes an image. A row of outputs is each tag's logit, and a tag is given when its
// probability is above its threshold. Accuracy is the share of images with exactly the right tags.
class Tagging : public Labelling {
 public:
  std::string name() const override { return "tag"; }
  TaskDefaults defaults() const override { return {"auto", "", "transfer", {}, "tags", false}; }
  void check_trainable(const Dataset& dataset) const override;
  void check_classes(const std::vector<std::string>& classes, double threshold) const override;
  Targets targets(const Dataset& dataset) const override;
  Loss loss(const LossPlan& plan, const Dataset& dataset, c10::Device device) const override;
  at::Tensor calibrate(const TrainedModel& trained, const Dataset& decoded, const Loader& loader,
                       bool balanced, at::Tensor val_outputs, Observer& observer) const override;
  Metrics measure(const at::Tensor& outputs, const Pass& pass) const override;
  Json full_metrics(const at::Tensor& outputs, const Pass& pass, const TrainedModel& trained,
                    const Dataset& dataset) const override;
  std::vector<Prediction> decode(const at::Tensor& outputs, const TrainedModel& trained) const override;
  void complete(Batch& batch, uint64_t seed, int64_t epoch) const override;
  at::Tensor chosen(const Outputs& outputs, const Batch& batch) const override;
  std::string label_text(const Dataset& dataset, const Sample& sample) const override;
  std::vector<std::string> labels(const Prediction& prediction) const override;
  std::vector<std::string> columns() const override { return {"tags"}; }
  std::vector<std::string> cells(const Prediction& prediction, int decimals) const override;
  Json fields(const Prediction& prediction) const override { return {{"tags", prediction.tags}}; }

  at::Tensor probabilities(const at::Tensor& logits) const override;
  at::Tensor losses(const at::Tensor& logits, const at::Tensor& indicators) const override;
  at::Tensor decide(const at::Tensor& logits, const TrainedModel& trained) const override;
  at::Tensor margins(const at::Tensor& logits, const TrainedModel& trained) const override;
  at::Tensor dissent(const at::Tensor& logits, const at::Tensor& indicators) const override;
  Calibration calibration_for(const at::Tensor& scores, const at::Tensor& indicators,
                              const at::Tensor& counts, bool balanced) const override;
  void lower_threshold(int64_t label, double probability, TrainedModel& trained) const override;
  void choose_thresholds(const at::Tensor& outputs, const Pass& pass, TrainedModel& trained) const override;
};

}  // namespace imgnet
