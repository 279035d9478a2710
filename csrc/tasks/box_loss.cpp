#include "tasks/box_loss.h"

#include <ATen/ATen.h>

namespace imgnet {
namespace {

// How near each cell is to the middle of the true box: 1 for the nearest, and 0 throughout where there is no
// box.
at::Tensor nearness(const at::Tensor& centres, const at::Tensor& truth, const at::Tensor& size) {
  const at::Tensor middle = truth.narrow(2, 0, 2) + size / 2;
  const at::Tensor distance = ((centres - middle) / size.clamp_min(0.02)).square().sum(2);
  constexpr double sharpness = 12;  // a twentieth is left at the box's edge
  return (sharpness * (distance.amin(1, /*keepdim=*/true) - distance)).exp();
}

}  // namespace

at::Tensor box_loss(const Outputs& outputs, const at::Tensor& boxes) {
  const at::Tensor truth = boxes.unsqueeze(1);
  const at::Tensor size = truth.narrow(2, 2, 2) - truth.narrow(2, 0, 2);
  const at::Tensor present = size.amin(2).gt(0);
  // Each side's error as a share of the box: their sum is about 1 - IoU.
  const at::Tensor errors = ((outputs.boxes - truth).abs() / size.clamp_min(0.05).repeat({1, 1, 2})).sum(2);
  if (!outputs.objectness.defined()) return (errors * present).mean();
  const at::Tensor near = nearness(outputs.centres, truth, size);
  const at::Tensor total = near.sum(1, /*keepdim=*/true);
  const at::Tensor wanted = (2 * near).clamp_max(1) * present;
  const at::Tensor surprise =
      at::binary_cross_entropy_with_logits(outputs.objectness, wanted, {}, {}, at::Reduction::None);
  return 2 * (errors * near * present / total).sum(1).mean() + 0.5 * surprise.sum() / total.sum();
}

}  // namespace imgnet
