#include "train/metrics.h"

#include <ATen/ATen.h>

#include <cmath>

namespace imgnet {
namespace {

// Not a number for a class with no images.
at::Tensor recall_by_class(const at::Tensor& predictions, const at::Tensor& targets) {
  return at::bincount(targets.cpu(), predictions.eq(targets).to(at::kCPU, at::kDouble)) /
         at::bincount(targets.cpu());
}

Metrics metrics_of(const at::Tensor& predictions, const at::Tensor& targets, const at::Tensor& mean_loss) {
  return {predictions.eq(targets).to(at::kDouble).mean().item<double>(),
          recall_by_class(predictions, targets).nanmean().item<double>(), mean_loss.item<double>(),
          targets.numel()};
}

}  // namespace

Metrics measure(const at::Tensor& scores, const at::Tensor& targets) {
  if (targets.numel() == 0) return {};
  return metrics_of(scores.argmax(1), targets, at::cross_entropy_loss(scores, targets));
}

Json full_metrics(const at::Tensor& scores, const at::Tensor& targets, const Classifier& classifier) {
  const at::Tensor predictions = classifier.choose(scores.softmax(1));
  Json metrics = nlohmann::json(metrics_of(predictions, targets, at::cross_entropy_loss(scores, targets)));
  metrics["majority"] = at::bincount(targets).max().item<double>() / static_cast<double>(targets.numel());
  const at::Tensor recall = recall_by_class(predictions, targets);
  for (int64_t label = 0; label < recall.numel(); ++label) {
    const auto value = recall[label].item<double>();
    if (!std::isnan(value)) metrics["recall"][classifier.classes[label]] = value;
  }
  return metrics;
}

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
  return metrics_of(predictions.narrow(0, 0, pass.size()), pass.targets(), loss_sum / pass.size());
}

}  // namespace imgnet
