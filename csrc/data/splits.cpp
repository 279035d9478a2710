#include "data/splits.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <regex>
#include <set>
#include <unordered_map>

#include "base/random.h"

namespace imgnet {
namespace {

std::string file_name(const Sample& sample) { return sample.path.substr(sample.path.rfind('/') + 1); }

void set_aside(Dataset& dataset, double fraction, Split split, uint64_t seed) {
  std::vector<Sample>& samples = dataset.samples;
  std::vector<int64_t> remaining = dataset.class_counts(Split::train);
  std::vector<int64_t> goal = remaining;
  for (int64_t& count : goal) count -= std::lround(fraction * static_cast<double>(count));

  auto groups = related_samples(dataset);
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

void group_by_pattern(Dataset& dataset, const std::string& pattern) {
  if (pattern == "none" || std::ranges::any_of(dataset.samples, &Sample::group)) return;
  std::regex expression;
  try {
    expression.assign(pattern);
  } catch (const std::regex_error& error) {
    throw UsageError("group \"{}\" is neither a column of the labels nor a regular expression ({}).", pattern,
                     error.what());
  }
  std::set<uint64_t> groups;
  for (Sample& sample : dataset.samples) {
    // A pattern with a slash looks at the folders too.
    const std::string name = pattern.find('/') == std::string::npos ? file_name(sample) : sample.path;
    std::smatch match;
    if (std::regex_search(name, match, expression))
      sample.group = hash_text(match.str(match.size() > 1 ? 1 : 0));
    groups.insert(sample.group);
  }
  if (groups.size() == 1) {
    throw UsageError(
        "group \"{}\" is no column of the labels, and as a pattern it does not tell names such as {} apart.\n"
        "For names like p12_left.jpg, the pattern is '^(p\\d+)_'.",
        pattern, file_name(dataset.samples.front()));
  }
}

std::vector<std::vector<int64_t>> related_samples(const Dataset& dataset) {
  const int64_t count = std::ssize(dataset.samples);
  std::vector<int64_t> parent(count);
  std::iota(parent.begin(), parent.end(), 0);
  const auto root = [&](int64_t i) {
    while (parent[i] != i) i = parent[i] = parent[parent[i]];
    return i;
  };
  std::unordered_map<uint64_t, int64_t> first_with;
  for (int64_t i = 0; i < count; ++i) {
    const auto join = [&](uint64_t key) {
      const int64_t target = root(first_with.try_emplace(key, i).first->second);
      parent[root(i)] = target;
    };
    const Sample& sample = dataset.samples[i];
    join(sample.digest);
    if (sample.group != 0) join(sample.group);
    const std::string name = file_name(sample);
    if (const size_t mark = name.find(".rf."); mark != std::string::npos)
      join(mix(hash_text(name.substr(0, mark)), sample.label));
  }
  std::vector<std::vector<int64_t>> groups(count);
  for (int64_t i = 0; i < count; ++i) groups[root(i)].push_back(i);
  std::erase_if(groups, [](const auto& group) { return group.empty(); });
  return groups;
}

void choose_validation(Dataset& dataset, double fraction, uint64_t seed) {
  std::vector<Sample>& samples = dataset.samples;
  const std::vector<int64_t> given = dataset.indices(Split::val);
  if (fraction == 0) {
    for (const int64_t i : given) samples[i].split = Split::train;
  }
  if (fraction > 0 && given.empty()) set_aside(dataset, fraction, Split::val, seed);
}

void split_anew(Dataset& dataset, double val_fraction, double test_fraction, uint64_t seed) {
  for (Sample& sample : dataset.samples) sample.split = Split::train;
  set_aside(dataset, test_fraction, Split::test, seed);
  set_aside(dataset, val_fraction / (1 - test_fraction), Split::val, seed);
}

int64_t count_leaked(const Dataset& dataset) {
  int64_t leaked = 0;
  for (const auto& group : related_samples(dataset)) {
    const int64_t training =
        std::ranges::count_if(group, [&](int64_t i) { return dataset.samples[i].split == Split::train; });
    if (training > 0) leaked += std::ssize(group) - training;
  }
  return leaked;
}

}  // namespace imgnet
