#include "models/conv_unit.h"

#include <ATen/Parallel.h>

#include <atomic>

#include "kernels/convolve.h"
#include "kernels/dispatch.h"

namespace imgnet {

std::shared_ptr<const PackedCache::Entry> PackedCache::get(const at::Tensor& input, const at::Tensor& weight,
                                                           const kernels::ConvSpec& spec,
                                                           const BatchNorm* norm) {
  const auto choice = kernels::PackedConv::choose(input, weight, spec);
  if (!choice) return nullptr;
  const int64_t version = weight._version() + (norm != nullptr ? norm->version() : 0);
  const std::scoped_lock lock(mutex_);
  if (entry_ == nullptr || version != version_ || *choice != choice_) {
    const at::NoGradGuard no_grad;
    kernels::ConvEnding ending;
    if (norm != nullptr) std::tie(ending.scale, ending.bias) = kernels::as_scale_and_bias(norm->tensors);
    entry_ = std::make_shared<Entry>(Entry{{*choice, weight, spec}, ending});
    choice_ = *choice;
    version_ = version;
  }
  return entry_;
}

ConvUnit::ConvUnit(std::shared_ptr<Layer> conv, std::shared_ptr<BatchNorm> norm, kernels::ConvSpec spec,
                   kernels::Activation activation)
    : conv_(std::move(conv)), norm_(std::move(norm)), spec_(spec), activation_(activation) {}

at::Tensor ConvUnit::operator()(const at::Tensor& input, const at::Tensor& residual) const {
  const bool learns = at::GradMode::is_enabled() &&
                      (norm_ != nullptr || input.requires_grad() || conv_->weight.requires_grad());
  if (!learns && (norm_ == nullptr || !norm_->measures_batches())) {
    if (const auto packed = cache_->get(input, conv_->weight, spec_, norm_.get()))
      return packed->conv.run(input, {packed->ending.scale, packed->ending.bias, residual, activation_});
  }
  at::Tensor x = kernels::convolve(input, conv_->weight, spec_);
  if (norm_ != nullptr && !residual.defined()) return norm_->forward(x, activation_);
  if (norm_ != nullptr) x = norm_->forward(x);
  return kernels::activate(residual.defined() ? x.add_(residual) : x, activation_);
}

at::Tensor in_cache_sized_groups(const at::Tensor& images,
                                 const std::function<at::Tensor(const at::Tensor&)>& body) {
  const at::NoGradGuard no_grad;
  const int64_t count = images.size(0);
  const int64_t threads = at::get_num_threads();
  if (kernels::fp32_table_for(images) == nullptr || count < threads) return body(images);
  constexpr int64_t group_pixels = 100'000;
  const int64_t group = at::divup(group_pixels, images.size(2) * images.size(3));
  std::vector<at::Tensor> parts =
      images.tensor_split(std::min(count, at::divup(count, threads * group) * threads));
  std::atomic<int64_t> next = 0;
  at::parallel_for(0, std::ssize(parts), 1, [&](int64_t /*begin*/, int64_t /*end*/) {
    const at::NoGradGuard also_in_this_thread;
    for (int64_t i = next++; i < std::ssize(parts); i = next++) parts[i] = body(parts[i]);
  });
  return at::cat(parts);
}

}  // namespace imgnet
