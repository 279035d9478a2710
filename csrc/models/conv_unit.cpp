#include "models/conv_unit.h"

#include <ATen/Parallel.h>

#include <atomic>

#include "kernels/convolve.h"
#include "kernels/dispatch.h"

namespace imgnet {

ConvUnit::ConvUnit(std::shared_ptr<Layer> conv, std::shared_ptr<BatchNorm> norm, kernels::ConvSpec spec,
                   kernels::Activation activation)
    : conv_(std::move(conv)), norm_(std::move(norm)), spec_(spec), activation_(activation) {}

bool ConvUnit::is_fixed(const at::Tensor& input) const {
  const bool learns = at::GradMode::is_enabled() &&
                      (norm_ != nullptr || input.requires_grad() || conv_->weight.requires_grad());
  return !learns && (norm_ == nullptr || !norm_->measures_batches());
}

kernels::FoldedLayer ConvUnit::folded() const {
  if (norm_ == nullptr) return {conv_->weight, {}};
  const at::NoGradGuard no_grad;
  const auto [scale, bias] = kernels::as_scale_and_bias(norm_->tensors);
  return {conv_->weight * scale.view({-1, 1, 1, 1}), bias};
}

int64_t ConvUnit::version() const {
  return conv_->weight._version() + (norm_ != nullptr ? norm_->version() : 0);
}

at::Tensor ConvUnit::operator()(const at::Tensor& input, const at::Tensor& residual) const {
  if (const auto choice =
          is_fixed(input) ? kernels::PackedConv::choose(input, conv_->weight, spec_) : std::nullopt) {
    const auto packed = packed_->get({*choice, version()}, [&] {
      const auto [weight, bias] = folded();
      return Packed{{*choice, weight, spec_}, bias};
    });
    return packed->conv.run(input, {{}, packed->bias, residual, activation_});
  }
  at::Tensor x = kernels::convolve(input, conv_->weight, spec_);
  if (norm_ != nullptr && !residual.defined()) return norm_->forward(x, activation_);
  if (norm_ != nullptr) x = norm_->forward(x);
  return kernels::activate(residual.defined() ? x.add_(residual) : x, activation_);
}

at::Tensor ConvUnit::run_in_turn(const std::vector<ConvUnit>& units, at::Tensor x) {
  using kernels::PackedConv;
  std::vector<PackedConv::Choice> choices;
  for (const ConvUnit& unit : units) {
    const auto choice =
        PackedConv::choose(x, x.requires_grad() || &unit != &units.front(), unit.conv_->weight, unit.spec_);
    if (choice && choice->method == PackedConv::Method::winograd && unit.norm_->measures_batches())
      choices.push_back(*choice);
  }
  if (choices.size() < units.size()) {
    for (const ConvUnit& unit : units) x = unit(x);
    return x;
  }
  kernels::Epilogue pending;  // of x
  for (size_t i = 0;; ++i) {
    const ConvUnit& unit = units[i];
    const auto [output, moments] =
        kernels::convolve_between_norms(x, pending, unit.conv_->weight, unit.spec_, choices[i]);
    if (i + 1 == units.size()) return unit.norm_->forward(output, unit.activation_);
    x = output;
    std::tie(pending.scale, pending.bias) = unit.norm_->from_moments(moments, x.numel() / x.size(1));
    pending.activation = unit.activation_;
  }
}

std::vector<at::Tensor> in_cache_sized_groups(
    const at::Tensor& images, const std::function<std::vector<at::Tensor>(const at::Tensor&)>& body) {
  const at::NoGradGuard no_grad;
  const int64_t count = images.size(0);
  const int64_t threads = at::get_num_threads();
  if (kernels::fp32_table_for(images) == nullptr || count < threads) return body(images);
  constexpr int64_t group_pixels = 100'000;  // whose maps stay in the second cache
  const int64_t group = at::divup(group_pixels, images.size(2) * images.size(3));
  const std::vector<at::Tensor> parts =
      images.tensor_split(std::min(count, at::divup(count, threads * group) * threads));
  std::atomic<int64_t> next = 0;
  const kernels::Precision precision = kernels::ScopedProducts::allowed();
  std::vector<std::vector<at::Tensor>> results(parts.size());
  at::parallel_for(0, std::ssize(parts), 1, [&](int64_t /*begin*/, int64_t /*end*/) {
    const at::NoGradGuard also_in_this_thread;
    const kernels::ScopedProducts as_the_caller(precision);
    for (int64_t i = next++; i < std::ssize(parts); i = next++) results[i] = body(parts[i]);
  });
  std::vector<at::Tensor> joined(results.front().size());
  for (size_t output = 0; output < joined.size(); ++output) {
    std::vector<at::Tensor> pieces(results.size());
    std::ranges::transform(results, pieces.begin(), [&](const auto& result) { return result[output]; });
    joined[output] = at::cat(pieces);
  }
  return joined;
}

}  // namespace imgnet
