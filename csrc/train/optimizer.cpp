#include "train/optimizer.h"

#include <set>
#include <utility>

#include "kernels/adam.h"
#include "kernels/muon.h"

namespace imgnet {

Optimizer::Optimizer(const Model& model, const Options& options)
    : rule_(options.text("optimizer")),
      momentum_(options.number("momentum")),
      decay_(options.number(options.applies("weight_decay") ? "weight_decay" : "l2")),
      muon_share_(options.number("muon_lr") / options["lr"].front().get<double>()) {
  std::set<const void*> seen;  // tied weights go by several names
  for (const auto& [name, tensor] : model.state()) {
    if (!tensor.requires_grad() || !seen.insert(tensor.unsafeGetTensorImpl()).second) continue;
    tensor.mutable_grad().reset();
    // Filters over pixels or over single channels make too thin a matrix.
    const bool muon = rule_ == "muon" && tensor.dim() == 4 && tensor.size(1) > 3;
    slots_.push_back({name, tensor, at::zeros_like(tensor),
                      rule_ == "sgd" || muon ? at::Tensor() : at::zeros_like(tensor),
                      at::zeros({}, tensor.options().dtype(at::kFloat)), muon});
  }
  const c10::Device device = slots_.empty() ? c10::kCPU : slots_.front().parameter.device();
  rate_ = at::zeros({}, at::device(device).dtype(device.is_cpu() ? at::kDouble : at::kFloat));
}

void Optimizer::set_rate(double rate) { rate_.fill_(rate); }

void Optimizer::step() {
  const at::NoGradGuard no_grad;
  kernels::AdamTensors tensors;
  for (const Slot& slot : slots_) {
    if (!slot.parameter.grad().defined()) continue;
    const at::Tensor gradient = std::exchange(slot.parameter.mutable_grad(), {});
    slot.parameter.unsafeGetTensorImpl()->bump_version();  // the fused steps do not
    if (slot.muon) {
      kernels::muon_step(slot.parameter, gradient, slot.momentum, rate_ * muon_share_, momentum_);
      continue;
    }
    tensors.weights.push_back(slot.parameter);
    tensors.gradients.push_back(gradient);
    tensors.momenta.push_back(slot.momentum);
    tensors.variances.push_back(slot.variance);
    tensors.steps.push_back(slot.steps);
  }
  if (tensors.weights.empty()) return;
  if (rule_ != "sgd") {
    kernels::adam_step(tensors, rate_, momentum_, decay_, rule_ != "adam");
    return;
  }
  if (momentum_ == 0) tensors.momenta.clear();
  at::_fused_sgd_(tensors.weights, tensors.gradients, tensors.momenta, decay_, momentum_, rate_,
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
