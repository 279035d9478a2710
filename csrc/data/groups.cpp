#include "data/groups.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "base/pattern.h"
#include "base/random.h"

namespace imgnet {
namespace {

std::string file_name(const Sample& sample) { return sample.path.substr(sample.path.rfind('/') + 1); }

}  // namespace

void group_by_pattern(Dataset& dataset, const std::string& pattern, bool may_miss) {
  std::vector<Sample>& samples = dataset.samples;
  if (pattern == "none") return;
  if (const int64_t blank = std::ranges::count(samples, 0, &Sample::group); blank < std::ssize(samples)) {
    if (blank > 0)
      dataset.warnings.push_back(
          fmt::format("{} images have no {}, so each is a group of its own", blank, pattern));
    return;
  }
  Pattern expression("group", pattern);
  std::vector<std::string> missed;
  for (Sample& sample : samples) {
    const std::optional<std::string> match = expression.find_in(sample.path);
    if (match && !match->empty()) {
      sample.group = hash_text(*match);
    } else {
      missed.push_back(file_name(sample));
    }
  }
  if (std::ranges::count(samples, samples.front().group, &Sample::group) == std::ssize(samples)) {
    throw UsageError(
        "group \"{}\" is no column of the labels, and as a pattern it does not tell names such as {} apart.\n"
        "For names like p12_left.jpg, the pattern is '^(p\\d+)_'.",
        pattern, file_name(samples.front()));
  }
  if (!missed.empty() && !may_miss) {
    throw UsageError(
        "group \"{0}\" misses {1} of the {2} names, such as {3}, so those could cross splits.\n"
        "Widen it. If each of those images stands alone, pass '{0}|^(?!.*(?:{0})).+'.",
        pattern, missed.size(), samples.size(), missed.front());
  }
}

Groups related_samples(const Dataset& dataset) {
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
      join(mix(hash_text(name.substr(0, mark)), dataset.label_of(sample)));
  }
  Groups groups(count);
  for (int64_t i = 0; i < count; ++i) groups[root(i)].push_back(i);
  std::erase_if(groups, [](const auto& group) { return group.empty(); });
  return groups;
}

}  // namespace imgnet
