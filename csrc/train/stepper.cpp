#include "train/stepper.h"

#include <numeric>

namespace imgnet {

Stepper::Stepper(const TrainedModel& trained, Loss loss, Optimizer& optimizer, const TrainingPlan& plan,
                 const Placement& placement)
    : model_(*trained.model),
      task_(*trained.task),
      loss_(std::move(loss)),
      optimizer_(optimizer),
      processes_(placement.processes),
      precision_(trained.step_precision),
      batch_size_(plan.batch_size) {
  if (processes_.size() > 1) {
    for (const auto& [name, tensor] : model_.state()) {
      if (tensor.requires_grad()) parameters_.push_back(tensor);
      if (name.ends_with("running_mean") || name.ends_with("running_var")) statistics_.push_back(tensor);
    }
  } else if (placement.device.is_cuda() && plan.cuda_graph && model_.repeats_exactly()) {
    replayer_ = kernels::make_replayer([this] { recorded_result_ = compute(recorded_batch_); });
  }
}

Stepper::Result Stepper::step(const Batch& batch) {
  if (replayer_ == nullptr || batch.images.size(0) != batch_size_) return compute(batch);
  const auto record = [](at::Tensor& recorded, const at::Tensor& given) {
    if (!recorded.defined()) recorded = at::empty_like(given);
    recorded.copy_(given);
  };
  record(recorded_batch_.images, batch.images);
  record(recorded_batch_.labels, batch.labels);
  recorded_batch_.extras.resize(batch.extras.size());
  for (size_t i = 0; i < batch.extras.size(); ++i) record(recorded_batch_.extras[i], batch.extras[i]);
  replayer_->run();
  return recorded_result_;
}

Stepper::Result Stepper::compute(const Batch& batch) {
  const at::AutoGradMode with_gradients(true);
  const Outputs outputs = [&] {
    const ScopedPrecision precision(model_, batch.images.device(), precision_);
    return model_.training_outputs(batch.images, batch.extras);
  }();
  const at::Tensor loss = loss_(outputs, batch);
  (processes_.size() > 1 ? loss * batch.share.weight : loss).backward();
  Result result{loss.detach(), task_.chosen(outputs, batch)};
  if (processes_.size() > 1) result = join_shares(result, batch.share);
  optimizer_.step();
  return result;
}

// One exchange a step leaves every process with the same gradients, statistics and results, so the leader
// alone can write a checkpoint at any time.
Stepper::Result Stepper::join_shares(const Result& own, const Share& share) const {
  const at::NoGradGuard no_grad;
  const Result whole{own.loss * share.weight, at::zeros({share.of}, own.loss.options())};
  if (share.weight > 0) whole.chosen.narrow(0, share.offset, own.chosen.numel()).copy_(own.chosen);
  std::vector<at::Tensor> tensors{whole.loss, whole.chosen};
  for (const at::Tensor& parameter : parameters_) {
    if (!parameter.grad().defined()) parameter.mutable_grad() = at::zeros_like(parameter);
    tensors.push_back(parameter.grad());
  }
  for (const at::Tensor& statistic : statistics_)
    tensors.push_back(processes_.leads() ? statistic : statistic.zero_());

  std::vector<int64_t> sizes(tensors.size());
  std::ranges::transform(tensors, sizes.begin(), &at::Tensor::numel);
  const at::Tensor flat = at::empty({std::reduce(sizes.begin(), sizes.end())}, own.loss.options());
  const std::vector<at::Tensor> parts = flat.split_with_sizes(sizes);
  for (size_t i = 0; i < tensors.size(); ++i) parts[i].view(tensors[i].sizes()).copy_(tensors[i]);
  processes_.sum(flat);
  for (size_t i = 0; i < tensors.size(); ++i) tensors[i].copy_(parts[i].view(tensors[i].sizes()));
  return whole;
}

}  // namespace imgnet
