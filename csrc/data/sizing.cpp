#include "data/sizing.h"

#include <ATen/Parallel.h>

#include <algorithm>
#include <cmath>

namespace imgnet {
namespace {

std::vector<ImageShape> probe_shapes(const Dataset& dataset, int64_t at_least,
                                     const FallbackDecoder& fallback) {
  if (dataset.pixels.defined()) return {{3, dataset.pixels.size(1), dataset.pixels.size(2)}};
  const std::vector<int64_t> training = dataset.indices(Split::train);
  std::vector<ImageShape> shapes(std::min<size_t>(training.size(), 15));
  at::parallel_for(0, std::ssize(shapes), 1, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const Sample& sample = dataset.samples[training[i * training.size() / shapes.size()]];
      try {
        shapes[i] = read_reduced_shape(sample.path, at_least, fallback);
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): decoding reports the file
      }
    }
  });
  std::erase(shapes, ImageShape{});
  return shapes;
}

double aspect_ratio(ImageShape shape) {
  return static_cast<double>(shape.width) / static_cast<double>(shape.height);
}

}  // namespace

double typical_aspect_ratio(const Dataset& dataset, const FallbackDecoder& fallback) {
  const std::vector<ImageShape> shapes = probe_shapes(dataset, 32, fallback);
  double ratio = 1;
  for (const ImageShape shape : shapes)
    ratio *= std::pow(aspect_ratio(shape), 1 / static_cast<double>(shapes.size()));
  return ratio;
}

ImageShape natural_shape(const Dataset& dataset, int64_t side, const FallbackDecoder& fallback) {
  std::vector<ImageShape> shapes = probe_shapes(dataset, 32, fallback);
  std::ranges::sort(shapes, {}, aspect_ratio);
  const double ratio = shapes.empty() ? 1 : aspect_ratio(shapes[shapes.size() / 2]);
  const double stretch = std::min(std::max(ratio, 1 / ratio), 16.0);
  const int64_t longer = stretch < 1.95 ? side : std::lround(static_cast<double>(side) * stretch / 16) * 16;
  return ratio > 1 ? ImageShape{3, side, longer} : ImageShape{3, longer, side};
}

int64_t typical_side(const Dataset& dataset, const FallbackDecoder& fallback) {
  std::vector<int64_t> sides;
  for (const ImageShape shape : probe_shapes(dataset, 256, fallback))
    sides.push_back(std::min(shape.height, shape.width));
  std::ranges::sort(sides);
  return sides.empty() ? 0 : sides[sides.size() / 2];
}

std::optional<ImageShape> common_small_shape(const Dataset& dataset, const FallbackDecoder& fallback) {
  constexpr int64_t largest = 256;
  const std::vector<ImageShape> shapes = probe_shapes(dataset, largest + 1, fallback);
  if (shapes.empty() || std::ranges::count(shapes, shapes.front()) != std::ssize(shapes)) return {};
  if (!dataset.pixels.defined() && std::max(shapes.front().height, shapes.front().width) > largest) return {};
  return shapes.front();
}

}  // namespace imgnet
