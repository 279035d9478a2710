#include "train/optimizer.h"

#include <set>
#include <utility>

#include "kernels/adam.h"

namespace imgnet {

Optimizer::Optimizer(const Model& model, const Options& options)
    : rule_(options.text("optimizer")),
      momentum_(options.number("momentum")),
      decay_(options.number(rule_ == "adamw" ? "weight_decay" : "l2")) {
  std::set<const void*> seen;  // tied weights go by several names
  for (const auto& [name, tensor] : model.state()) {
    if (!tensor.requires_grad() || !seen.insert(tensor.unsafeGetTensorImpl()).second) continue;
    tensor.mutable_grad().reset();
    slots_.push_back({name, tensor, at::zeros_like(tensor),
                      rule_ == "sgd" ? at::Tensor() : at::zeros_like(tensor),
                      at::zeros({}, tensor.options().dtype(at::kFloat))});
  }
}

void Optimizer::step(double rate) {
  const at::NoGradGuard no_grad;
  kernels::AdamTensors tensors;
  for (const Slot& slot : slots_) {
    if (!slot.parameter.grad().defined()) continue;
    tensors.weights.push_back(slot.parameter);
    tensors.gradients.push_back(std::exchange(slot.parameter.mutable_grad(), {}));
    tensors.momenta.push_back(slot.momentum);
    tensors.variances.push_back(slot.variance);
    tensors.steps.push_back(slot.steps);
  }
  if (tensors.weights.empty()) return;
  if (rule_ != "sgd") {
    kernels::adam_step(tensors, rate, momentum_, decay_, rule_ == "adamw");
    return;
  }
  if (momentum_ == 0) tensors.momenta.clear();
  at::_fused_sgd_(tensors.weights, tensors.gradients, tensors.momenta, decay_, momentum_, rate,
                  /*dampening=*/0,
                  /*nesterov=*/false, /*maximize=*/false, /*is_first_step=*/false);
}

NamedTensors Optimizer::state() const {
  NamedTensors tensors;
  for (const Slot& slot : slots_) {
    tensors["momentum/" + slot.name] = slot.momentum;
    if (!slot.variance.defined()) continue;
    tensors["variance/" + slot.name] = slot.variance;
    tensors["steps/" + slot.name] = slot.steps;
  }
  return tensors;
}

}  // namespace imgnet
