#pragma once

#include "tasks/labelling.h"

namespace imgnet {

// One class an image. A row of outputs is the classes' scores. Of two classes, the second is chosen when its
// probability is above the threshold. Of more, one with a threshold of its own is chosen above that.
class Classification : public Labelling {
 public:
  std::string name() const override { return "classify"; }
  TaskDefaults defaults() const override { return {"convnet", "", "transfer", {}, "classes"}; }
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

  at::Tensor probabilities(const at::Tensor& logits) const override;
  at::Tensor losses(const at::Tensor& logits, const at::Tensor& indicators) const override;
  at::Tensor decide(const at::Tensor& logits, const TrainedModel& trained) const override;
  at::Tensor margins(const at::Tensor& logits, const TrainedModel& trained) const override;
  at::Tensor dissent(const at::Tensor& logits, const at::Tensor& indicators) const override;
  Calibration calibration_for(const at::Tensor& scores, const at::Tensor& indicators,
                              const at::Tensor& counts, bool balanced) const override;
  void lower_threshold(int64_t label, double probability, TrainedModel& trained) const override;
};

}  // namespace imgnet
