#include "models/fastnet.h"

#include <cmath>

#include "base/errors.h"
#include "models/views.h"
#include "models/whitening.h"

namespace imgnet {
namespace {

constexpr auto swish = kernels::Activation::hardswish;
// Hardswish bends about as GELU does when its input has this deviation.
constexpr double gain = 1.7;
constexpr int64_t most_directions = 24;

at::Tensor strongest_responses(const at::Tensor& x) {
  return std::get<0>(at::adaptive_max_pool2d(x, {1, 1})).flatten(1) * (1 / std::sqrt(x.size(1)));
}

}  // namespace

FastNet::FastNet(ImageShape input, int64_t classes, const Options& options) : views_(options.text("views")) {
  const auto widths = options["widths"].get<std::vector<int64_t>>();
  const int64_t stride = options.integer("stride");
  if (widths.empty() || widths.size() > 12 || std::min(input.height, input.width) < stride << widths.size()) {
    throw UsageError("size {}x{} does not suit {} widths and a stride of {}: each width halves the image.",
                     input.height, input.width, widths.size(), stride);
  }
  // Each direction of a patch enters with both signs, so that the activation loses nothing.
  const int64_t patch = std::max<int64_t>(2, stride);
  int64_t width = 2 * std::min(most_directions, input.channels * patch * patch);
  begin_stage({width, stride});
  whitening_ = add_part("whitening", Layer::filters(input.channels, width, patch));
  whitening_->weight.set_requires_grad(false);
  add_block(ConvUnit(whitening_, nullptr, {.stride = stride, .end_padding = patch - stride}, swish));

  for (size_t group = 0; group < widths.size(); ++group) {
    add_group(fmt::format("group{}.", group + 1), width, widths[group], options.integer("depth"));
    width = widths[group];
  }
  set_pool(strongest_responses);
  add_head("head", width, classes);
  for (const auto& module : modules(/*include_self=*/false)) {
    if (auto* const norm = module->as<BatchNorm>()) {
      norm->tensors.weight.set_requires_grad(false);
      norm->momentum = 0.3;  // the filters move quickly
    }
  }
}

void FastNet::add_group(const std::string& name, int64_t inputs, int64_t width, int64_t depth) {
  const auto unit = [&](int number) {
    return add_unit(fmt::format("{}conv{}", name, number), fmt::format("{}norm{}", name, number),
                    {number == 1 ? inputs : width, width, 3, {.pool = number == 1}, swish});
  };
  begin_stage({width, 2 * stages().back().stride});
  const ConvUnit first = unit(1);
  add_block(first);
  if (depth == 3) {
    const ConvUnit second = unit(2);
    add_block([second, third = unit(3)](const at::Tensor& x) { return third(second(x), x); });
    return;
  }
  chain_.push_back(first);
  if (depth == 2) add_block(chain_.emplace_back(unit(2)));
}

at::Tensor FastNet::features(const at::Tensor& images) {
  if (chain_.empty() || !is_training() || has_frozen_stages()) return Backbone::features(images);
  return strongest_responses(ConvUnit::run_in_turn(chain_, run_stages(images, 0, 1)));
}

void FastNet::initialize(const std::string& scheme, uint64_t seed) {
  Model::initialize(scheme, seed);
  const at::NoGradGuard no_grad;
  for (const auto& [name, tensor] : state()) {
    if (!name.starts_with("group") || !name.ends_with("weight")) continue;
    if (tensor.dim() == 1) {
      tensor.fill_(gain);
    } else {
      tensor.slice(0, 0, tensor.size(1)).mul_(0.3).select(3, 1).select(2, 1).diagonal().add_(1);
    }
  }
}

void FastNet::adapt_to(const at::Tensor& images) {
  const at::NoGradGuard no_grad;
  const at::Tensor& weight = whitening_->weight;
  const int64_t side = weight.size(2);
  const at::Tensor patches =
      images.unfold(2, side, side).unfold(3, side, side).permute({0, 2, 3, 1, 4, 5}).flatten(3).flatten(0, 2);
  const auto [energies, directions] = principal_directions(patches);
  const at::Tensor strongest = (gain * directions * (energies + 5e-4 * energies.mean() + 1e-6).rsqrt())
                                   .t()
                                   .flip(0)
                                   .slice(0, 0, weight.size(0) / 2);
  weight.copy_(at::cat({strongest, -strongest}).view(weight.sizes()));
}

at::Tensor FastNet::predict(const at::Tensor& images) {
  return mean_over_views(views_, images, [&](const at::Tensor& view) { return forward(view); });
}

}  // namespace imgnet
