#include "train/calibration.h"

#include <ATen/ATen.h>

#include <cmath>

namespace imgnet {

double calibrating_factor(const at::Tensor& scores, const at::Tensor& targets, bool balanced) {
  const at::Tensor logits = scores.cpu();
  const at::Tensor labels = targets.cpu();
  const at::Tensor weights =
      balanced ? at::bincount(labels).index_select(0, labels).reciprocal() : at::ones({labels.numel()});
  // As in Platt's scaling the labels are not quite trusted, or a faultless score would ask for certainty.
  const double doubt = 1 / static_cast<double>(labels.numel() + 2);
  const at::Tensor wanted =
      (1 - doubt) * logits.gather(1, labels.unsqueeze(1)).squeeze(1) + doubt * logits.mean(1);
  // The loss is convex in the factor, so its slope's sign finds the minimum.
  double low = 1.0 / 32;
  double high = 32;
  for (int halving = 0; halving < 12; ++halving) {
    const double factor = std::sqrt(low * high);
    const at::Tensor expected = (logits * factor).softmax(1).mul_(logits).sum(1);
    ((expected - wanted).dot(weights).item<double>() > 0 ? high : low) = factor;
  }
  return std::sqrt(low * high);
}

}  // namespace imgnet
