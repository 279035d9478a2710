#include "train/detection_rules.h"

#include <algorithm>
#include <cmath>

#include "data/sizing.h"
#include "machine/memory.h"

namespace imgnet::rules {
namespace {

constexpr double pixels_a_cell = 16 * 16;

double cells_in(ImageShape shape) { return static_cast<double>(shape.height * shape.width) / pixels_a_cell; }

double images_in(const Dataset& dataset, Split split) {
  return static_cast<double>(dataset.indices(split).size());
}

double frozen_seconds(const DetectorCost& cost, double cells) {
  constexpr double attention_equals_the_rest = 2300;  // cells
  return cost.frozen * cells * (1 + cells / attention_equals_the_rest);
}

// As a share of the image's side. A fifth of the objects are smaller, with the classes weighed equally, as in
// mAP.
double small_object_side(const Dataset& dataset) {
  std::vector<std::pair<double, int64_t>> sides;
  std::map<int64_t, double> counts;
  for (const int64_t i : dataset.indices(Split::train)) {
    for (const Target& target : dataset.samples[i].targets) {
      sides.emplace_back(std::sqrt(area(target.box)), target.label);
      ++counts[target.label];
    }
  }
  std::ranges::sort(sides);
  for (double passed = 0; const auto& [side, label] : sides) {
    if (passed += 1 / counts[label]; 5 * passed >= static_cast<double>(counts.size())) return side;
  }
  return 1;
}

}  // namespace

int64_t map_cache_bytes() { return memory_limit() / 3; }

int64_t max_objects(const Dataset& dataset) {
  constexpr int64_t usual = 100;  // as COCO scores
  const int64_t most = dataset.most_targets();
  return most <= 1 ? 1 : std::clamp<int64_t>(most <= usual ? usual : 2 * most, usual, 3000);
}

ImageShape detector_shape(const Dataset& found, const ModelKind& kind, double seconds,
                          const FallbackDecoder& fallback) {
  constexpr double wanted_pixels = 32;  // two cells
  constexpr double fewest_variants = 2;
  constexpr double fewest_epochs = 15;
  const auto [smallest, largest] = std::pair<double, double>(kind.sides);
  const DetectorCost cost = kind.finds_several.value_or(DetectorCost());
  const auto needs = [&](double side) {
    const double cells = side * side / pixels_a_cell;
    return images_in(found, Split::train) *
           std::max(fewest_variants * frozen_seconds(cost, cells) / share_for_frozen_maps,
                    fewest_epochs * cost.trained * cells);
  };
  double side = std::clamp(wanted_pixels / small_object_side(found), smallest, largest);
  // Many images are no reason to lose sight of their objects.
  const double least = std::max(smallest, 0.7 * side);
  while (side > least && needs(side) > seconds) side *= 0.98;
  const double stretch = std::sqrt(std::clamp(typical_aspect_ratio(found, fallback), 1.0 / 16, 16.0));
  return {3, kind.whole.nearest(std::lround(side / stretch)),
          kind.whole.nearest(std::lround(side * stretch))};
}

int64_t variants(const Dataset& decoded, const DetectorCost& cost, double seconds, int64_t cached_values) {
  constexpr double most = 8;
  const double cells = cells_in(decoded.shape());
  const double training = images_in(decoded, Split::train);
  const double fitting =
      (static_cast<double>(cached_values) / (static_cast<double>(cost.cached_values) * cells) -
       images_in(decoded, Split::val)) /
      training;
  const double affordable = share_for_frozen_maps * seconds / (training * frozen_seconds(cost, cells));
  return static_cast<int64_t>(
      std::clamp(std::min(fitting, std::max(1.0, std::round(affordable))), 0.0, most));
}

int64_t detector_epochs(const Dataset& decoded, const DetectorCost& cost, double seconds, int64_t variants) {
  const double cells = cells_in(decoded.shape());
  const double frozen = frozen_seconds(cost, cells);
  const double scoring = frozen * (images_in(decoded, Split::val) + images_in(decoded, Split::test));
  const double an_image = (seconds - scoring) / images_in(decoded, Split::train);
  // Cached epochs are cheap, but soon have nothing new to teach.
  if (variants > 0)
    return std::clamp(
        std::lround((an_image - static_cast<double>(variants) * frozen) / (cost.trained * cells)), 10L, 48L);
  return std::clamp(std::lround(an_image / (frozen + cost.trained * cells)), 4L, 100L);
}

}  // namespace imgnet::rules
