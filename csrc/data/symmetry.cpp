#include "data/symmetry.h"

#include <ATen/ATen.h>

#include <cmath>

#include "base/random.h"
#include "image/pixels.h"

namespace imgnet {

bool mirroring_misleads(const Dataset& decoded) {
  constexpr size_t sample_size = 2000;
  constexpr ImageShape thumbnail{1, 16, 16};
  std::vector<int64_t> sample = decoded.indices(Split::train);
  Random(0, Draw::sample).shuffle(sample);
  sample.resize(std::min(sample.size(), sample_size));
  std::vector<at::Tensor> thumbnails;
  thumbnails.reserve(sample.size());
  for (const int64_t i : sample) thumbnails.push_back(fit_pixels(decoded.pixels[i], thumbnail));
  const at::Tensor labels =
      at::tensor(decoded.labels(), at::kLong).index_select(0, at::tensor(sample, at::kLong));

  // Likeness is correlation, which brightness and contrast do not change.
  at::Tensor images = at::stack(thumbnails).squeeze(3).to(at::kFloat);
  images -= images.mean({1, 2}, /*keepdim=*/true);
  images /= images.square().sum({1, 2}, /*keepdim=*/true).sqrt_().clamp_min_(1);
  const auto named_rightly = [&](const at::Tensor& queries) {
    at::Tensor likeness = queries.flatten(1).mm(images.flatten(1).t());
    return labels.index_select(0, likeness.fill_diagonal_(-2).argmax(1)).eq(labels);
  };
  const at::Tensor plain = named_rightly(images);
  const at::Tensor mirrored = named_rightly(images.flip({2}));

  // McNemar's test, at three standard deviations.
  const auto lost = plain.gt(mirrored).sum().item<double>();
  const auto gained = mirrored.gt(plain).sum().item<double>();
  return lost - gained > 3 * std::sqrt(lost + gained);
}

}  // namespace imgnet
