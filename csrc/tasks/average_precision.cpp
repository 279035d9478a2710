#include "tasks/average_precision.h"

#include <algorithm>
#include <unordered_map>

namespace imgnet {

std::vector<int64_t> match_boxes(const std::vector<FoundBox>& found, const std::vector<TrueBox>& truths,
                                 double least_iou) {
  std::unordered_map<int64_t, std::vector<int64_t>> by_image;
  for (int64_t i = 0; i < std::ssize(truths); ++i) by_image[truths[i].image].push_back(i);
  std::vector<bool> claimed(truths.size());
  std::vector<int64_t> matches;
  for (const FoundBox& guess : found) {
    std::pair<double, int64_t> best{-1, 0};
    int64_t& match = matches.emplace_back(false_alarm);
    for (const int64_t i : by_image[guess.image]) {
      const double shared = shared_area(guess.box, truths[i].box);
      if (truths[i].ignored && shared > 0 && shared >= least_iou * area(guess.box)) match = excused;
      if (!claimed[i] && !truths[i].ignored) best = std::max(best, {iou(guess.box, truths[i].box), i});
    }
    if (best.first >= least_iou) claimed[match = best.second] = true;
  }
  return matches;
}

std::array<double, 101> precision_curve(const std::vector<int64_t>& matches, int64_t wanted) {
  std::vector<double> at_hits;
  for (double tries = 0; const int64_t match : matches) {
    if (match != excused) ++tries;
    if (match >= 0) at_hits.push_back(static_cast<double>(at_hits.size() + 1) / tries);
  }
  for (size_t i = at_hits.size(); i-- > 1;) at_hits[i - 1] = std::max(at_hits[i - 1], at_hits[i]);
  std::array<double, 101> curve{};
  size_t hits = 1;
  for (int level = 0; level <= 100; ++level) {
    while (static_cast<double>(hits) / static_cast<double>(wanted) < 0.01 * level) ++hits;
    if (hits <= at_hits.size()) curve[level] = at_hits[hits - 1];
  }
  return curve;
}

}  // namespace imgnet
