#pragma once

#include "tasks/detection.h"

namespace imgnet {

// Any number of objects an image, with a MultiObjectDetector. It gives those whose scores are above the
// threshold. An image counts as right if it has no miss and no false alarm.
class MultiDetection : public Detection {
 public:
  TaskDefaults defaults() const override;
  Targets targets(const Dataset& dataset) const override;
  Loss loss(const LossPlan& plan, const Dataset& dataset, c10::Device device) const override;
  at::Tensor chosen(const Outputs& outputs, const Batch& batch) const override;
  void choose_thresholds(const at::Tensor& outputs, const Pass& pass, TrainedModel& trained) const override;
  Metrics measure(const at::Tensor& outputs, const Pass& pass) const override;
  Json full_metrics(const at::Tensor& outputs, const Pass& pass, const TrainedModel& trained,
                    const Dataset& dataset) const override;
  std::vector<Prediction> decode(const at::Tensor& outputs, const TrainedModel& trained) const override;
  std::vector<Comparison> compare(const at::Tensor& outputs, const Pass& pass, const TrainedModel& trained,
                                  const Dataset& dataset) const override;
};

}  // namespace imgnet
