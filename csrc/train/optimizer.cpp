#include "train/optimizer.h"

#include <set>
#include <utility>

#include "kernels/adam.h"
#include "kernels/muon.h"

namespace imgnet {

Optimizer::Optimizer(const NamedTensors& state, const OptimizerPlan& plan) : plan_(plan) {
  std::set<const void*> seen;  // tied weights go by several names
  for (const auto& [name, tensor] : state) {
    if (!tensor.requires_grad() || !seen.insert(tensor.unsafeGetTensorImpl()).second) continue;
    tensor.mutable_grad().reset();
    // Filters over pixels or over single channels make too thin a matrix.
    const bool in_backbone = plan_.backbone_share != 1 &&
                             (name.starts_with("backbone.") || name.starts_with(partner_prefix)) &&
                             name.find(".head.") == std::string::npos;
    const bool muon =
        plan_.rule == UpdateRule::muon && !in_backbone && tensor.dim() == 4 && tensor.size(1) > 3;
    slots_.push_back({name, tensor, at::zeros_like(tensor),
                      plan_.rule == UpdateRule::sgd || muon ? at::Tensor() : at::zeros_like(tensor),
                      at::zeros({}, tensor.options().dtype(at::kFloat)), muon, in_backbone});
  }
  const c10::Device device = slots_.empty() ? c10::kCPU : slots_.front().parameter.device();
  rate_ = at::zeros({}, at::device(device).dtype(device.is_cpu() ? at::kDouble : at::kFloat));
}

void Optimizer::set_rate(double rate) { rate_.fill_(rate); }

void Optimizer::step() {
  step(false, rate_);
  if (plan_.backbone_share != 1) step(true, rate_ * plan_.backbone_share);
}

void Optimizer::step(bool in_backbone, const at::Tensor& rate) {
  const at::NoGradGuard no_grad;
  kernels::AdamTensors tensors;
  for (const Slot& slot : slots_) {
    if (slot.in_backbone != in_backbone || !slot.parameter.grad().defined()) continue;
    const at::Tensor gradient = std::exchange(slot.parameter.mutable_grad(), {});
    slot.parameter.unsafeGetTensorImpl()->bump_version();  // the fused steps do not
    if (slot.muon) {
      kernels::muon_step(slot.parameter, gradient, slot.momentum, rate * plan_.muon_share, plan_.momentum);
      continue;
    }
    tensors.weights.push_back(slot.parameter);
    tensors.gradients.push_back(gradient);
    tensors.momenta.push_back(slot.momentum);
    tensors.variances.push_back(slot.variance);
    tensors.steps.push_back(slot.steps);
  }
  if (tensors.weights.empty()) return;
  if (plan_.rule != UpdateRule::sgd) {
    kernels::adam_step(tensors, rate, plan_.momentum, plan_.decay, plan_.rule != UpdateRule::adam);
    return;
  }
  if (plan_.momentum == 0) tensors.momenta.clear();
  at::_fused_sgd_(tensors.weights, tensors.gradients, tensors.momenta, plan_.decay, plan_.momentum, rate,
                  /*dampening=*/0, /*nesterov=*/false, /*maximize=*/false, /*is_first_step=*/false);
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
