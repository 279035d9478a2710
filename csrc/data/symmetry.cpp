#include "data/symmetry.h"

#include <ATen/ATen.h>

#include <cmath>

#include "base/random.h"
#include "image/pixels.h"

namespace imgnet {

namespace {

// What is inside the image's box, or else all of it.
at::Tensor subject_of(const Dataset& decoded, int64_t i) {
  at::Tensor pixels = decoded.pixels[i];
  const Target* const main = decoded.samples[i].main_target();
  const Box box = main != nullptr ? main->box : Box();
  for (int axis = 0; axis < 2 && !is_empty(box); ++axis) {
    const auto last = static_cast<float>(pixels.size(1 - axis) - 1);
    pixels = pixels.slice(1 - axis, std::lround(box[axis] * last), std::lround(box[axis + 2] * last) + 1);
  }
  return pixels;
}

// Small grey copies of some training images, in which to look for neighbours.
class Thumbnails {
 public:
  struct Neighbours {
    at::Tensor likeness, same_class;
  };

  explicit Thumbnails(const Dataset& decoded) {
    constexpr size_t sample_size = 2000;
    std::vector<int64_t> sample = decoded.indices(Split::train);
    Random(0, Draw::sample).shuffle(sample);
    sample.resize(std::min(sample.size(), sample_size));
    std::vector<at::Tensor> thumbnails;
    thumbnails.reserve(sample.size());
    for (const int64_t i : sample) thumbnails.push_back(fit_pixels(subject_of(decoded, i), {1, 16, 16}));
    labels_ = at::tensor(decoded.labels(), at::kLong).index_select(0, at::tensor(sample, at::kLong));
    // Likeness is correlation, which brightness and contrast do not change.
    images = at::stack(thumbnails).squeeze(3).to(at::kFloat);
    images -= images.mean({1, 2}, /*keepdim=*/true);
    images /= images.square().sum({1, 2}, /*keepdim=*/true).sqrt_().clamp_min_(1);
  }

  // For a changed copy of each image, the nearest of the other images.
  Neighbours nearest_to(const at::Tensor& changed) const {
    const auto [likeness, nearest] = changed.flatten(1).mm(images.flatten(1).t()).fill_diagonal_(-2).max(1);
    return {likeness, labels_.index_select(0, nearest).eq(labels_)};
  }

  bool beat_guessing(const Neighbours& found) const {
    const auto count = static_cast<double>(labels_.numel());
    const auto by_chance = (at::bincount(labels_) / count).square().sum().item<double>();
    return found.same_class.sum().item<double>() >
           count * by_chance + 4 * std::sqrt(count * by_chance * (1 - by_chance));
  }

  at::Tensor images;

 private:
  at::Tensor labels_;
};

// The sign test, in standard deviations: by how much `after` falls short of `before`.
double shortfall(const at::Tensor& before, const at::Tensor& after) {
  const auto lost = before.gt(after).sum().item<double>();
  const auto gained = after.gt(before).sum().item<double>();
  return (lost - gained) / std::sqrt(std::max(1.0, lost + gained));
}

}  // namespace

bool mirroring_misleads(const Dataset& decoded) {
  const Thumbnails some(decoded);
  return shortfall(some.nearest_to(some.images).same_class,
                   some.nearest_to(some.images.flip({2})).same_class) > 3;
}

bool has_no_upright(const Dataset& decoded) {
  // Among fewer images, finding no difference proves little.
  if (decoded.indices(Split::train).size() < 1000) return false;
  const Thumbnails some(decoded);
  const Thumbnails::Neighbours plain = some.nearest_to(some.images);
  if (!some.beat_guessing(plain)) return false;  // then nor could they show that a turn changes the class
  for (const int64_t quarters : {1, 2}) {
    const Thumbnails::Neighbours turned = some.nearest_to(some.images.rot90(quarters, {1, 2}));
    if (shortfall(plain.likeness, turned.likeness) > 4 || shortfall(plain.same_class, turned.same_class) > 3)
      return false;
  }
  return true;
}

}  // namespace imgnet
