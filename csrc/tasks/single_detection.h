#pragma once

#include "tasks/detection.h"

namespace imgnet {

// One object an image, or none, with a SingleObjectDetector. It learns each image's main target, and the
// label after the last class stands for nothing. There is an object when the probability of there being one
// is above the threshold.
class SingleDetection : public Detection {
 public:
  TaskDefaults defaults() const override { return {"detector", "detect", "", 12'000, "boxes"}; }
  Targets targets(const Dataset& dataset) const override;
  Loss loss(const LossPlan& plan, const Dataset& dataset, c10::Device device) const override;
  at::Tensor calibrate(const TrainedModel& trained, const Dataset& decoded, const Loader& loader,
                       bool balanced, at::Tensor val_outputs, Observer& observer) const override;
  Metrics measure(const at::Tensor& outputs, const Pass& pass) const override;
  Json full_metrics(const at::Tensor& outputs, const Pass& pass, const TrainedModel& trained,
                    const Dataset& dataset) const override;
  at::Tensor margins(const at::Tensor& outputs, const TrainedModel& trained) const override;
  std::vector<Prediction> decode(const at::Tensor& outputs, const TrainedModel& trained) const override;
  std::vector<std::string> warnings(const Dataset& dataset) const override;
  void complete(Batch& batch, uint64_t seed, int64_t epoch) const override;
  double calibration_cost(const Dataset& dataset) const override;
};

}  // namespace imgnet
