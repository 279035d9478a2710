#include "models/capsnet.h"

#include <ATen/CPUGeneratorImpl.h>

#include <cmath>

#include "base/errors.h"
#include "kernels/convolve.h"
#include "kernels/routing.h"

namespace imgnet {
namespace {

constexpr int64_t capsule_kernel = 9;
constexpr int64_t capsule_stride = 2;

constexpr int64_t capsules_along(int64_t pixels) {
  return (pixels - 2 * capsule_kernel + 1) / capsule_stride + 1;
}

}  // namespace

CapsNet::CapsNet(ImageShape input, int64_t classes, const Options& options)
    : routing_(options.integer("routing")) {
  constexpr int64_t smallest = 2 * capsule_kernel - 1;
  if (std::min(input.height, input.width) < smallest) {
    throw UsageError("size {0}x{1} is too small for capsnet, which needs at least {2}x{2}.", input.height,
                     input.width, smallest);
  }
  const int64_t filters = options.integer("filters");
  const int64_t types = options.integer("capsules");
  conv_ = register_module("conv", Layer::convolution(input.channels, filters, capsule_kernel));
  primary_ =
      register_module("primary", Layer::convolution(filters, kernels::primary_size * types, capsule_kernel));
  const int64_t count = types * capsules_along(input.height) * capsules_along(input.width);
  transforms_ = register_parameter(
      "transforms", at::empty({classes, kernels::capsule_size, kernels::primary_size, count}, at::kFloat));
}

at::Tensor CapsNet::primary_capsules(const at::Tensor& images) const {
  const auto convolve = [](const at::Tensor& x, const Layer& layer, int64_t stride) {
    return kernels::convolve(x, layer.weight, {.stride = stride}) + layer.bias.view({-1, 1, 1});
  };
  const at::Tensor maps = convolve(convolve(images, *conv_, 1).relu_(), *primary_, capsule_stride);
  return kernels::squash(maps.to(at::kFloat).contiguous().view({images.size(0), kernels::primary_size, -1}),
                         1);
}

at::Tensor CapsNet::features(const at::Tensor& images) {
  return kernels::route(primary_capsules(images), transforms_, routing_).flatten(1);
}

// Squashing gives a length of s / (1 + s) for a squared length of s.
at::Tensor CapsNet::forward(const at::Tensor& images) {
  return (features(images).unflatten(1, {-1, kernels::capsule_size}).to(at::kFloat).square().sum(2) +
          kernels::least_square)
      .log();
}

void CapsNet::initialize(const std::string& scheme, uint64_t seed) {
  Model::initialize(scheme, seed);
  const at::NoGradGuard no_grad;
  // Sums of so many votes then start well short of saturation.
  transforms_.normal_(0, 1 / std::sqrt(static_cast<double>(transforms_.size(3))),
                      at::detail::createCPUGenerator(seed));
}

}  // namespace imgnet
