#include "train/objective.h"

#include <ATen/ATen.h>

#include "models/registry.h"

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

at::Tensor box_loss(const Guess& guess, const at::Tensor& boxes) {
  const at::Tensor truth = boxes.unsqueeze(1);
  const at::Tensor size = truth.narrow(2, 2, 2) - truth.narrow(2, 0, 2);
  const at::Tensor present = size.amin(2).gt(0);
  // Each side's error as a share of the box: their sum is about 1 - IoU.
  const at::Tensor errors = ((guess.boxes - truth).abs() / size.clamp_min(0.05).repeat({1, 1, 2})).sum(2);
  if (!guess.presence.defined()) return (errors * present).mean();
  const at::Tensor near = nearness(guess.centres, truth, size);
  const at::Tensor total = near.sum(1, /*keepdim=*/true);
  const at::Tensor wanted = (2 * near).clamp_max(1) * present;
  const at::Tensor surprise =
      at::binary_cross_entropy_with_logits(guess.presence, wanted, {}, {}, at::Reduction::None);
  return 2 * (errors * near * present / total).sum(1).mean() + 0.5 * surprise.sum() / total.sum();
}

}  // namespace

Objective::Objective(const Options& options, const std::vector<int64_t>& class_counts, c10::Device device)
    : squared_error_(options.text("loss") == "mse"), smoothing_(options.number("label_smoothing")) {
  if (!options.flag("balance")) return;
  const at::Tensor counts = at::tensor(class_counts, at::kLong).clamp_min(1);
  if (is_detector(options)) counts[-1].add_(counts.sum().div(4, "floor"));  // as draw_regions adds
  shares_ = (counts / counts.sum()).to(device, at::kFloat);
}

at::Tensor Objective::loss(const Guess& guess, const Batch& batch) const {
  if (!batch.boxes.defined()) return class_loss(guess.scores, batch.targets);
  // The regions past the batch's own show nothing.
  const int64_t decoys = guess.scores.size(0) - batch.targets.size(0);
  const at::Tensor targets = at::constant_pad_nd(batch.targets, {0, decoys}, guess.scores.size(1) - 1);
  return class_loss(guess.scores, targets) + box_loss(guess, batch.boxes);
}

at::Tensor Objective::class_loss(const at::Tensor& scores, const at::Tensor& targets) const {
  // Logit adjustment (Menon and others, 2021): the loss is told how common each class is, so the net need not
  // learn it, and predicts as if all were equally common.
  const at::Tensor logits = shares_.defined() ? scores.to(at::kFloat) + shares_.log() : scores.to(at::kFloat);
  if (!squared_error_ && !shares_.defined()) {
    constexpr int64_t no_ignored_class = -100;
    return at::cross_entropy_loss(logits, targets, {}, at::Reduction::Mean, no_ignored_class, smoothing_);
  }
  // Smoothing follows the shares too: spread evenly, it would hand every image to the rare classes.
  const at::Tensor wanted = at::zeros_like(logits).scatter_(1, targets.unsqueeze(1), 1 - smoothing_);
  shares_.defined() ? wanted.add_(shares_, smoothing_)
                    : wanted.add_(smoothing_ / static_cast<double>(logits.size(1)));
  return squared_error_ ? at::mse_loss(logits.softmax(1), wanted) : at::cross_entropy_loss(logits, wanted);
}

}  // namespace imgnet
