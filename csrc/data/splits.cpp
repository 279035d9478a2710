#include "data/splits.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <unordered_map>

#include "base/random.h"

namespace imgnet {
namespace {

// Groups the samples that show one photo: identical pixels, or Roboflow's NAME_jpg.rf.HASH.jpg.
std::vector<std::vector<int64_t>> group_copies(const Dataset& dataset, const std::vector<uint64_t>& digests) {
  std::vector<int64_t> parent(digests.size());
  std::iota(parent.begin(), parent.end(), 0);
  const auto root = [&](int64_t i) {
    while (parent[i] != i) i = parent[i] = parent[parent[i]];
    return i;
  };
  std::unordered_map<uint64_t, int64_t> by_pixels;
  std::map<std::pair<int64_t, std::string>, int64_t> by_name;
  for (int64_t i = 0; i < std::ssize(digests); ++i) {
    const auto join = [&](int64_t other) {
      const int64_t target = root(other);
      parent[root(i)] = target;
    };
    join(by_pixels.try_emplace(digests[i], i).first->second);
    const std::string name = dataset.samples[i].path.filename().string();
    if (const size_t mark = name.find(".rf."); mark != std::string::npos) {
      join(by_name.try_emplace({dataset.samples[i].label, name.substr(0, mark)}, i).first->second);
    }
  }
  std::vector<std::vector<int64_t>> groups(digests.size());
  for (int64_t i = 0; i < std::ssize(digests); ++i) groups[root(i)].push_back(i);
  std::erase_if(groups, [](const auto& group) { return group.empty(); });
  return groups;
}

void set_aside(Dataset& dataset, const std::vector<uint64_t>& digests, double fraction, Split split,
               uint64_t seed) {
  std::vector<Sample>& samples = dataset.samples;
  std::vector<int64_t> remaining = dataset.class_counts(Split::train);
  std::vector<int64_t> goal = remaining;
  for (int64_t& count : goal) count -= std::lround(fraction * static_cast<double>(count));

  auto groups = group_copies(dataset, digests);
  Random(seed, Draw::split).shuffle(groups);
  for (auto& group : groups) {
    std::erase_if(group, [&](int64_t i) { return samples[i].split != Split::train; });
    std::map<int64_t, int64_t> counts;
    for (const int64_t i : group) ++counts[samples[i].label];
    const bool wanted = std::ranges::all_of(counts, [&](const auto& entry) {
      return remaining[entry.first] > std::max(goal[entry.first], entry.second);
    });
    if (!wanted) continue;
    for (const int64_t i : group) {
      samples[i].split = split;
      --remaining[samples[i].label];
    }
  }
}

}  // namespace

void choose_validation(Dataset& dataset, const std::vector<uint64_t>& digests, double fraction,
                       uint64_t seed) {
  std::vector<Sample>& samples = dataset.samples;
  const std::vector<int64_t> given = dataset.indices(Split::val);
  if (fraction == 0) {
    for (const int64_t i : given) samples[i].split = Split::train;
  }
  if (fraction > 0 && given.empty()) set_aside(dataset, digests, fraction, Split::val, seed);
}

void split_anew(Dataset& dataset, const std::vector<uint64_t>& digests, double val_fraction,
                double test_fraction, uint64_t seed) {
  for (Sample& sample : dataset.samples) sample.split = Split::train;
  set_aside(dataset, digests, test_fraction, Split::test, seed);
  set_aside(dataset, digests, val_fraction / (1 - test_fraction), Split::val, seed);
}

int64_t count_leaked(const Dataset& dataset, const std::vector<uint64_t>& digests) {
  int64_t leaked = 0;
  for (const auto& group : group_copies(dataset, digests)) {
    const int64_t training =
        std::ranges::count_if(group, [&](int64_t i) { return dataset.samples[i].split == Split::train; });
    if (training > 0) leaked += std::ssize(group) - training;
  }
  return leaked;
}

}  // namespace imgnet
