#include "data/lighting.h"

#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>

namespace imgnet {

at::Tensor relight(const at::Tensor& images, const Preprocessing& preprocessing, uint64_t seed) {
  const at::Generator generator = at::detail::createCPUGenerator(seed);
  const auto draw = [&](double low, double high, int64_t channels = 1) {
    return at::empty({images.size(0), channels, 1, 1}).uniform_(low, high, generator);
  };
  const at::Tensor mean = at::tensor(preprocessing.mean).view({-1, 1, 1});
  const at::Tensor deviation = at::tensor(preprocessing.deviation).view({-1, 1, 1});
  const at::Tensor light = (images.cpu() * deviation + mean).clamp_(1e-4, 1);

  // The subject is taken to be what differs from the rim's colour.
  const at::Tensor rim =
      at::cat({light.select(2, 0), light.select(2, -1), light.select(3, 0), light.select(3, -1)}, 2);
  const at::Tensor behind = std::get<0>(rim.median(2, /*keepdim=*/true)).unsqueeze(3);
  const at::Tensor subject = ((light - behind).abs_().mean(1, /*keepdim=*/true) * 10 - 0.5).clamp_(0, 1);
  const at::Tensor backlight = draw(-1, 1).clamp_min_(0) * (0.4 - 1.6 * subject);

  // The ranges are logarithms: gamma, then exposure, the light's colour and saturation.
  at::Tensor lit =
      (light.log() * draw(-0.9, 0.9).exp() + draw(-1.3, 0.6) + draw(-0.25, 0.25, images.size(1)) + backlight)
          .exp_();
  lit = at::lerp(lit.mean(1, /*keepdim=*/true), lit, draw(-0.8, 0.6).exp());
  lit = at::lerp(lit, at::ones({1}), draw(-0.4, 0.4).clamp_min_(0));
  lit += at::empty_like(lit).normal_(0, 1, generator) * draw(-0.01, 0.015).clamp_min_(0);
  return ((lit.clamp_(0, 1) - mean) / deviation).to(images.device());
}

}  // namespace imgnet
