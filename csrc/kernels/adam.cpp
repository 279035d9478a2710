#include "kernels/adam.h"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include <algorithm>
#include <cmath>

#include "kernels/dispatch.h"

namespace imgnet::kernels {
namespace {

constexpr double beta2 = 0.999;
constexpr double adam_epsilon = 1e-8;

void adam_with_aten(const AdamTensors& tensors, const at::Tensor& rate, double beta1, double decay,
                    bool decoupled) {
  const auto& [weights, gradients, momenta, variances, steps] = tensors;
  at::_foreach_add_(steps, 1);
  if (decoupled) {
    at::_fused_adamw_(weights, gradients, momenta, variances, {}, steps, rate, beta1, beta2, decay,
                      adam_epsilon,
                      /*amsgrad=*/false, /*maximize=*/false);
  } else {
    at::_fused_adam_(weights, gradients, momenta, variances, {}, steps, rate, beta1, beta2, decay,
                     adam_epsilon,
                     /*amsgrad=*/false, /*maximize=*/false);
  }
}

}  // namespace

void adam_step(const AdamTensors& tensors, const at::Tensor& scalar_rate, double beta1, double decay,
               bool decoupled) {
  const auto suits = [](const at::Tensor& weight) {
    return fp32_table_for(weight) != nullptr && weight.is_non_overlapping_and_dense();
  };
  if (!std::ranges::all_of(tensors.weights, suits)) {
    adam_with_aten(tensors, scalar_rate, beta1, decay, decoupled);
    return;
  }
  const auto rate = scalar_rate.item<double>();
  std::vector<simd::AdamStep> updates;
  for (size_t i = 0; i < tensors.weights.size(); ++i) {
    const double step = ++*tensors.steps[i].data_ptr<float>();
    // The variance's bias correction moves into the rate and epsilon, which saves a division a weight.
    const double correction = std::sqrt(1 - std::pow(beta2, step));
    const auto single = [](double value) { return static_cast<float>(value); };
    updates.push_back({.weights = tensors.weights[i].data_ptr<float>(),
                       .gradients = tensors.gradients[i].const_data_ptr<float>(),
                       .momenta = tensors.momenta[i].data_ptr<float>(),
                       .variances = tensors.variances[i].data_ptr<float>(),
                       .rate = single(rate * correction / (1 - std::pow(beta1, step))),
                       .epsilon = single(adam_epsilon * correction),
                       .beta1 = single(beta1),
                       .gain1 = single(1 - beta1),
                       .beta2 = single(beta2),
                       .gain2 = single(1 - beta2),
                       .l2 = single(decoupled ? 0 : decay),
                       .shrink = single(decoupled ? 1 - rate * decay : 1)});
  }
  // One parallel region for all the tensors, each cut into shares of whole cache lines.
  const simd::Table& table = *table_for(tensors.weights.front());
  const int64_t shares = at::get_num_threads();
  at::parallel_for(0, shares, 1, [&](int64_t begin, int64_t end) {
    for (size_t i = 0; i < updates.size(); ++i) {
      const int64_t size = tensors.weights[i].numel();
      const int64_t share = at::divup(size, 16 * shares) * 16;
      table.adam_step(updates[i], std::min(size, begin * share), std::min(size, end * share));
    }
  });
}

}  // namespace imgnet::kernels
