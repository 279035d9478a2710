#include "data/groups.h"

#include <algorithm>
#include <unordered_map>

#include "base/pattern.h"
#include "base/random.h"
#include "data/disjoint_sets.h"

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

Groups related_samples(const Dataset& dataset, LookAlikes look_alikes) {
  DisjointSets related(dataset.samples.size());
  std::unordered_map<uint64_t, int64_t> first_with;
  for (int64_t i = 0; i < std::ssize(dataset.samples); ++i) {
    const auto join = [&](uint64_t key) {
      if (key != 0) related.join(i, first_with.try_emplace(key, i).first->second);
    };
    const Sample& sample = dataset.samples[i];
    for (const uint64_t key : {sample.digest, sample.group, sample.near_copy}) join(key);
    if (look_alikes == LookAlikes::together) join(sample.look_alike);
    const std::string name = file_name(sample);
    if (const size_t mark = name.find(".rf."); mark != std::string::npos)
      join(mix(hash_text(name.substr(0, mark)), dataset.label_of(sample)));
  }
  return related.sets();
}

}  // namespace imgnet
