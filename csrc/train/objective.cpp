#include "train/objective.h"

#include <ATen/ATen.h>

namespace imgnet {

Objective::Objective(const Options& options)
    : squared_error_(options.text("loss") == "mse"), smoothing_(options.number("label_smoothing")) {}

at::Tensor Objective::loss(const at::Tensor& scores, const at::Tensor& targets) const {
  const at::Tensor logits = scores.to(at::kFloat);
  if (!squared_error_) {
    constexpr int64_t no_ignored_class = -100;
    return at::cross_entropy_loss(logits, targets, {}, at::Reduction::Mean, no_ignored_class, smoothing_);
  }
  const double floor = smoothing_ / static_cast<double>(logits.size(1));
  const at::Tensor wanted =
      at::full_like(logits, floor).scatter_(1, targets.unsqueeze(1), floor + 1 - smoothing_);
  return at::mse_loss(logits.softmax(1), wanted);
}

}  // namespace imgnet
