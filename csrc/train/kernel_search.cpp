#include "train/kernel_search.h"

#include <ATen/ATen.h>

#include <cmath>
#include <numbers>

#include "kernels/linear.h"
#include "machine/crowding.h"
#include "models/readout.h"

namespace imgnet {
namespace {

constexpr int search_steps = 10;
constexpr double search_rate = 0.4;     // of Adam, on the settings' logarithms
constexpr double least_penalty = 2e-3;  // below it, rounding could make the kernel matrix singular

// What is searched, after the parts' shares.
enum Setting : int8_t { log_sharpness = -4, log_penalty, log_factor, logit_offset };

}  // namespace

at::Tensor KernelSettings::kernel(const at::Tensor& products, const at::Tensor& lengths,
                                  const at::Tensor& other_lengths, const at::Tensor& own_sharpness) const {
  if (linear) return products;
  return nearness(products * at::outer(lengths.reciprocal(), other_lengths.reciprocal()),
                  own_sharpness.defined() ? own_sharpness : at::scalar_tensor(sharpness, at::kFloat));
}

KernelSettings usual_kernel(const std::vector<int64_t>& widths, bool linear) {
  const at::Tensor roots = at::tensor(widths, at::kLong).to(at::kFloat).sqrt();
  return {roots / roots.sum(), linear};
}

KernelSettings search_kernel(KernelSettings start, const std::vector<at::Tensor>& parts,
                             const at::Tensor& indicators, const std::vector<Fold>& folds,
                             const at::Tensor& judged, const Labelling& task, Observer& observer) {
  if (judged.numel() < fewest_to_choose_by) return start;
  const int64_t count = indicators.size(0);
  const at::Tensor products = at::empty({std::ssize(parts), count * count}, at::kFloat);
  for (int64_t i = 0; i < std::ssize(parts); ++i)
    products[i] = kernels::row_products(parts[i], parts[i]).flatten();
  const FoldBatches batches(folds);
  const at::Tensor centred = indicators - indicators.mean(0);

  const at::AutoGradMode with_gradients(true);
  const at::Tensor logs = at::zeros({std::ssize(parts) - log_sharpness}, at::kFloat).requires_grad_();
  const auto shares = [&] { return (start.shares.log() + logs.slice(0, 0, log_sharpness)).softmax(0); };
  const auto sharpness = [&] { return start.sharpness * logs[log_sharpness].exp(); };
  const auto penalty = [&] { return least_penalty + start.penalty * (2 * logs[log_penalty]).exp(); };
  at::Tensor momentum = at::zeros_like(logs);
  at::Tensor variance = at::zeros_like(logs);
  for (int step = 1; step <= search_steps; ++step) {
    observer.throw_if_stopped();
    adapt_to_busy_cores();
    const at::Tensor mixed = products.t().mv(shares()).view({count, count});
    const at::Tensor lengths = mixed.diagonal().clamp_min(1e-12).sqrt();
    const at::Tensor kernel = start.kernel(mixed, lengths, lengths, sharpness());
    const at::Tensor inverse = penalised_inverse(kernel, penalty().item<double>()).requires_grad_();
    const at::Tensor outputs =
        batches.predict(leverage_of(inverse, centred), indicators, at::zeros_like(indicators));
    const at::Tensor logits =
        as_rough_logits(outputs.index_select(0, judged)) * logs[log_factor].exp() + logs[logit_offset];
    const at::Tensor losses = task.losses(logits, indicators.index_select(0, judged));
    // Then there is nothing to choose by.
    constexpr double nearly_faultless = 0.02;
    if (step == 1 && losses.gt(std::numbers::ln2).to(at::kFloat).mean().item<double>() < nearly_faultless)
      return start;
    // The pull towards the start keeps a few images from choosing anything far from it.
    (losses.sum() + logs.slice(0, 0, log_factor).square().sum()).backward();
    // By hand, the inverse's gradient takes two products; through its factors it would take five.
    const at::Tensor fixed = inverse.detach();
    const at::Tensor by_kernel = -kernels::row_products(fixed, kernels::row_products(fixed, inverse.grad()));
    (kernel.flatten().dot(by_kernel.flatten()) + penalty() * by_kernel.trace()).backward();

    constexpr double first_beta = 0.6;
    constexpr double second_beta = 0.9;
    const at::Tensor gradient = std::exchange(logs.mutable_grad(), {});
    momentum = at::lerp(gradient, momentum, first_beta);
    variance = at::lerp(gradient.square(), variance, second_beta);
    logs.detach().sub_(momentum / ((variance / (1 - std::pow(second_beta, step))).sqrt() + 1e-6),
                       search_rate / (1 - std::pow(first_beta, step)));
  }
  return {shares().detach(), start.linear, sharpness().item<double>(), penalty().item<double>()};
}

}  // namespace imgnet
