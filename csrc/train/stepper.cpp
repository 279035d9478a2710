#include "train/stepper.h"

#include <ATen/autocast_mode.h>

namespace imgnet {
namespace {

class ScopedAutocast {
 public:
  ScopedAutocast(c10::DeviceType device, bool bf16)
      : device_(device),
        was_enabled_(at::autocast::is_autocast_enabled(device)),
        previous_type_(at::autocast::get_autocast_dtype(device)) {
    at::autocast::set_autocast_enabled(device, bf16);
    at::autocast::set_autocast_dtype(device, at::kBFloat16);
  }
  ScopedAutocast(const ScopedAutocast&) = delete;
  ScopedAutocast& operator=(const ScopedAutocast&) = delete;
  ~ScopedAutocast() {
    at::autocast::clear_cache();  // its copies of the weights are stale after the step
    at::autocast::set_autocast_enabled(device_, was_enabled_);
    at::autocast::set_autocast_dtype(device_, previous_type_);
  }

 private:
  c10::DeviceType device_;
  bool was_enabled_;
  at::ScalarType previous_type_;
};

}  // namespace

Stepper::Stepper(Model& model, const Objective& objective, Optimizer& optimizer, const Options& options)
    : model_(model),
      objective_(objective),
      optimizer_(optimizer),
      bf16_(options["precision"] == "bf16"),
      batch_size_(options.integer("batch_size")) {
  if (options["device"] == "cuda" && options.flag("cuda_graph") && model.repeats_exactly()) {
    replayer_ = kernels::make_replayer([this] { recorded_result_ = compute(recorded_batch_); });
  }
}

Stepper::Result Stepper::step(const Batch& batch) {
  if (replayer_ == nullptr || batch.images.size(0) != batch_size_) return compute(batch);
  for (const auto part : {&Batch::images, &Batch::targets, &Batch::boxes, &Batch::regions}) {
    if (!(batch.*part).defined()) continue;
    if (!(recorded_batch_.*part).defined()) recorded_batch_.*part = at::empty_like(batch.*part);
    (recorded_batch_.*part).copy_(batch.*part);
  }
  replayer_->run();
  return recorded_result_;
}

Stepper::Result Stepper::compute(const Batch& batch) {
  const at::AutoGradMode with_gradients(true);
  const Guess guess = [&] {
    const ScopedAutocast autocast(batch.images.device().type(), bf16_);
    return model_.guess(batch.images, batch.regions);
  }();
  const at::Tensor loss = objective_.loss(guess, batch);
  loss.backward();
  optimizer_.step();
  return {loss.detach(), guess.scores.detach()};
}

}  // namespace imgnet
