#include "tasks/class_loss.h"

#include <ATen/ATen.h>

namespace imgnet {

at::Tensor margin_loss(const at::Tensor& logits, const at::Tensor& wanted) {
  const at::Tensor lengths = logits.sigmoid();
  return (wanted * (0.9 - lengths).relu().square() + 0.5 * (1 - wanted) * (lengths - 0.1).relu().square())
      .sum(1)
      .mean();
}

ClassLoss::ClassLoss(const LossPlan& plan, const std::vector<int64_t>& counts, c10::Device device)
    : plan_(plan) {
  if (!plan.balance) return;
  const at::Tensor shown = at::tensor(counts, at::kLong).clamp_min(1);
  shares_ = (shown / shown.sum()).to(device, at::kFloat);
}

at::Tensor ClassLoss::operator()(const at::Tensor& scores, const at::Tensor& labels) const {
  // Logit adjustment (Menon and others, 2021): the loss is told how common each class is, so the net need not
  // learn it, and predicts as if all were equally common.
  const at::Tensor logits = plan_.balance ? scores.to(at::kFloat) + shares_.log() : scores.to(at::kFloat);
  if (plan_.kind == LossKind::cross_entropy && !plan_.balance) {
    constexpr int64_t no_ignored_class = -100;
    return at::cross_entropy_loss(logits, labels, {}, at::Reduction::Mean, no_ignored_class, plan_.smoothing);
  }
  // Smoothing follows the shares too: spread evenly, it would hand every image to the rare classes.
  const at::Tensor wanted = at::zeros_like(logits).scatter_(1, labels.unsqueeze(1), 1 - plan_.smoothing);
  plan_.balance ? wanted.add_(shares_, plan_.smoothing)
                : wanted.add_(plan_.smoothing / static_cast<double>(logits.size(1)));
  if (plan_.kind == LossKind::margin) return margin_loss(logits, wanted);
  return plan_.kind == LossKind::squared_error ? at::mse_loss(logits.softmax(1), wanted)
                                               : at::cross_entropy_loss(logits, wanted);
}

}  // namespace imgnet
