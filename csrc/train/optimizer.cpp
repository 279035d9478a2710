#include "train/optimizer.h"

#include <set>
#include <utility>

namespace imgnet {

Optimizer::Optimizer(const Model& model, const Options& options)
    : rule_(options.text("optimizer")),
      momentum_(options.number("momentum")),
      decay_(options.number(rule_ == "adamw" ? "weight_decay" : "l2")) {
  std::set<const void*> seen;  // tied weights go by several names
  for (const auto& [name, tensor] : model.state()) {
    if (!tensor.requires_grad() || !seen.insert(tensor.unsafeGetTensorImpl()).second) continue;
    tensor.mutable_grad().reset();
    slots_.push_back({name, tensor, at::zeros_like(tensor), rule_ == "sgd" ? at::Tensor() : at::zeros_like(tensor),
                      at::zeros({}, tensor.options().dtype(at::kFloat))});
  }
}

void Optimizer::step(double rate) {
  const at::NoGradGuard no_grad;
  std::vector<at::Tensor> parameters, gradients, momenta, variances, steps;
  for (const Slot& slot : slots_) {
    if (!slot.parameter.grad().defined()) continue;
    parameters.push_back(slot.parameter);
    gradients.push_back(std::exchange(slot.parameter.mutable_grad(), {}));
    momenta.push_back(slot.momentum);
    variances.push_back(slot.variance);
    steps.push_back(slot.steps);
  }
  if (rule_ == "sgd") {
    if (momentum_ == 0) momenta.clear();
    at::_fused_sgd_(parameters, gradients, momenta, decay_, momentum_, rate, /*dampening=*/0, /*nesterov=*/false,
                    /*maximize=*/false, /*is_first_step=*/false);
    return;
  }
  constexpr double beta2 = 0.999;
  constexpr double epsilon = 1e-8;
  at::_foreach_add_(steps, 1);
  if (rule_ == "adamw") {
    at::_fused_adamw_(parameters, gradients, momenta, variances, {}, steps, rate, momentum_, beta2, decay_, epsilon,
                      /*amsgrad=*/false, /*maximize=*/false);
  } else {
    at::_fused_adam_(parameters, gradients, momenta, variances, {}, steps, rate, momentum_, beta2, decay_, epsilon,
                     /*amsgrad=*/false, /*maximize=*/false);
  }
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
