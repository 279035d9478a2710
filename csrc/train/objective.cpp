#include "train/objective.h"

#include <ATen/ATen.h>

namespace imgnet {

Objective::Objective(const Options& options, const std::vector<int64_t>& class_counts, c10::Device device)
    : squared_error_(options.text("loss") == "mse"), smoothing_(options.number("label_smoothing")) {
  if (!options.flag("balance")) return;
  const at::Tensor counts = at::tensor(class_counts, at::kLong);
  shares_ = (counts / counts.sum()).to(device, at::kFloat);
}

at::Tensor Objective::loss(const at::Tensor& scores, const at::Tensor& targets) const {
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
