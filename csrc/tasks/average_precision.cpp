#include "tasks/average_precision.h"

#include <algorithm>
#include <unordered_map>

namespace imgnet {
namespace {

using TruthsByImage = std::unordered_map<int64_t, std::vector<size_t>>;

// The precision at each hit, as the found boxes, the surest first, claim the true ones that they overlap
// most.
std::vector<double> precision_at_hits(const std::vector<FoundBox>& found, const std::vector<TrueBox>& truths,
                                      const TruthsByImage& by_image, double least_iou) {
  std::vector<double> precisions;
  std::vector<bool> claimed(truths.size());
  for (double tries = 0; const FoundBox& guess : found) {
    ++tries;
    const auto candidates = by_image.find(guess.image);
    if (candidates == by_image.end()) continue;
    std::pair<double, size_t> best{-1, 0};
    bool excused = false;
    for (const size_t i : candidates->second) {
      const double shared = shared_area(guess.box, truths[i].box);
      excused |= truths[i].ignored && shared > 0 && shared >= least_iou * area(guess.box);
      if (!claimed[i] && !truths[i].ignored)
        best = std::max(best, {shared / (area(guess.box) + area(truths[i].box) - shared), i});
    }
    if (best.first < least_iou) {
      tries -= excused ? 1 : 0;
      continue;
    }
    claimed[best.second] = true;
    precisions.push_back(static_cast<double>(precisions.size() + 1) / tries);
  }
  return precisions;
}

}  // namespace

std::array<double, 10> average_precisions(std::vector<FoundBox> found, const std::vector<TrueBox>& truths) {
  std::ranges::stable_sort(found, std::greater(), &FoundBox::score);
  TruthsByImage by_image;
  for (size_t i = 0; i < truths.size(); ++i) by_image[truths[i].image].push_back(i);
  const auto wanted = static_cast<double>(std::ranges::count(truths, false, &TrueBox::ignored));
  std::array<double, 10> results{};
  for (int bar = 0; bar < std::ssize(results); ++bar) {
    std::vector<double> precisions = precision_at_hits(found, truths, by_image, 0.5 + 0.05 * bar);
    // At each of 101 levels of recall, the best precision there or beyond.
    for (size_t i = precisions.size(); i-- > 1;)
      precisions[i - 1] = std::max(precisions[i - 1], precisions[i]);
    size_t hits = 1;
    for (int level = 0; level <= 100; ++level) {
      while (static_cast<double>(hits) / wanted < 0.01 * level) ++hits;
      if (hits <= precisions.size()) results[bar] += precisions[hits - 1] / 101;
    }
  }
  return results;
}

}  // namespace imgnet
