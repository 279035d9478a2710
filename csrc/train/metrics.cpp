#include "train/metrics.h"

#include <ATen/ATen.h>

namespace imgnet {

Totals::Totals(const Pass& pass)
    : loss_sum(at::zeros({}, pass.targets().options().dtype(at::kDouble))),
      predictions(at::zeros_like(pass.targets())) {}

void Totals::add(const at::Tensor& mean_loss, const at::Tensor& scores, const Batch& batch) {
  const at::NoGradGuard no_grad;
  const int64_t count = batch.targets.size(0);
  loss_sum.add_(mean_loss, count);
  at::Tensor slots = predictions.narrow(0, batch.start, count);
  at::argmax_out(slots, scores, 1);
}

Metrics Totals::mean(const Pass& pass) const {
  const at::Tensor targets = pass.targets().cpu();
  const at::Tensor right = predictions.cpu().eq(targets).to(at::kDouble);
  const at::Tensor recall = at::bincount(targets, right) / at::bincount(targets);
  return {right.mean().item<double>(), recall.nanmean().item<double>(),
          loss_sum.item<double>() / static_cast<double>(pass.size()), pass.size()};
}

}  // namespace imgnet
