#include "data/holdout.h"

#include <algorithm>
#include <cmath>

namespace imgnet {
namespace {

// Among more groups than this, there are enough small steps without swaps and second tries.
constexpr size_t few_groups = 300;

// A local search, which adds, drops or swaps groups while that brings the held-out images nearer to their
// goals.
class HoldoutSearch {
 public:
  HoldoutSearch(const std::vector<ClassCounts>& groups, const std::vector<int64_t>& totals, double fraction)
      : groups_(groups),
        totals_(totals),
        goals_(totals.size()),
        held_(totals.size()),
        chosen_(groups.size()) {
    for (size_t label = 0; label < totals.size(); ++label) {
      const int64_t wanted = std::lround(fraction * static_cast<double>(totals[label]));
      goals_[label] = std::max<int64_t>(0, std::min(wanted, totals[label] - 1));
      excess_ -= goals_[label];
      class_costs_ += class_cost(label);
    }
  }

  // Returns the cost, and the groups chosen.
  std::pair<int64_t, std::vector<bool>> run_from(size_t first) && {
    // This alone meets the goals where the groups are small.
    for (size_t i = 0; i < groups_.size(); ++i) {
      const size_t group = (first + i) % groups_.size();
      const auto fits = [&](const auto& entry) {
        return held_[entry.first] + entry.second <= goals_[entry.first];
      };
      if (std::ranges::all_of(groups_[group], fits)) toggle(group);
    }
    constexpr int most_rounds = 20;
    for (int round = 0; round < most_rounds && cost() > 0 && improve(); ++round) {
    }
    return {cost(), std::move(chosen_)};
  }

 private:
  // The whole share counts most, but is not bought with over half of a class. A class that is never scored
  // costs all of its images.
  int64_t cost() const { return 2 * std::abs(excess_) + class_costs_; }

  int64_t class_cost(size_t label) const {
    constexpr int64_t forbidden = int64_t{1} << 40;
    const auto [held, goal, total] = std::tuple(held_[label], goals_[label], totals_[label]);
    if (held == 0) return goal > 0 ? goal + total : 0;
    return held == total ? forbidden
                         : std::abs(held - goal) + 3 * std::max<int64_t>(0, held - std::max(goal, total / 2));
  }

  void toggle(size_t group) {
    chosen_[group] = !chosen_[group];
    for (const auto& [label, count] : groups_[group]) {
      const int64_t change = chosen_[group] ? count : -count;
      class_costs_ -= class_cost(label);
      held_[label] += change;
      excess_ += change;
      class_costs_ += class_cost(label);
    }
  }

  bool try_toggling(std::initializer_list<size_t> groups) {
    const int64_t before = cost();
    for (const size_t group : groups) toggle(group);
    if (cost() < before) return true;
    for (const size_t group : groups) toggle(group);
    return false;
  }

  bool improve() {
    const int64_t before = cost();
    for (size_t group = 0; group < groups_.size(); ++group) try_toggling({group});
    const size_t swappable = std::min<size_t>(groups_.size(), few_groups);
    for (size_t first = 0; first < swappable; ++first) {
      for (size_t second = 0; second < first; ++second) {
        if (chosen_[first] != chosen_[second]) try_toggling({first, second});
      }
    }
    return cost() < before;
  }

  const std::vector<ClassCounts>& groups_;
  const std::vector<int64_t>& totals_;
  std::vector<int64_t> goals_, held_;
  std::vector<bool> chosen_;
  int64_t excess_ = 0, class_costs_ = 0;
};

}  // namespace

std::vector<bool> choose_holdout(const std::vector<ClassCounts>& groups, const std::vector<int64_t>& totals,
                                 double fraction) {
  constexpr size_t most_tries = 20;
  const size_t tries = groups.size() <= few_groups ? std::min(groups.size(), most_tries) : 1;
  auto best = HoldoutSearch(groups, totals, fraction).run_from(0);
  for (size_t first = 1; first < tries && best.first > 0; ++first) {
    auto other = HoldoutSearch(groups, totals, fraction).run_from(first);
    if (other.first < best.first) best = std::move(other);
  }
  return best.second;
}

}  // namespace imgnet
