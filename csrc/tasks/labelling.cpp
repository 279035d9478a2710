#include "tasks/labelling.h"

#include <ATen/ATen.h>

#include "models/layers.h"

namespace imgnet {

void Calibration::fold_into(const Layer& head) const {
  const c10::Device device = head.weight.device();
  head.weight.detach().mul_(factors.to(device).unsqueeze(1));
  head.bias.detach().mul_(factors.to(device)).add_(offsets.to(device));
}

at::Tensor Labelling::indicators(const Dataset& dataset, const std::vector<int64_t>& samples) {
  const at::Tensor shown = at::zeros({std::ssize(samples), std::ssize(dataset.classes)}, at::kFloat);
  auto rows = shown.accessor<float, 2>();
  for (int64_t row = 0; row < std::ssize(samples); ++row) {
    for (const Target& target : dataset.samples[samples[row]].targets) {
      if (target.label >= 0) rows[row][target.label] = 1;
    }
  }
  return shown;
}

at::Tensor Labelling::is_right(const at::Tensor& logits, const at::Tensor& indicators,
                               const TrainedModel& trained) const {
  return decide(logits, trained).eq(indicators).all(1);
}

}  // namespace imgnet
