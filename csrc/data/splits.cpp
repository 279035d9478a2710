#include "data/splits.h"

#include <algorithm>
#include <cmath>

#include "base/random.h"
#include "base/text.h"
#include "data/holdout.h"

namespace imgnet {
namespace {

using Group = std::vector<int64_t>;

bool is_held_out(const Sample& sample) { return sample.split == Split::val || sample.split == Split::test; }
bool is_training(const Sample& sample) { return sample.split == Split::train; }
bool is_validating(const Sample& sample) { return sample.split == Split::val; }
bool is_testing(const Sample& sample) { return sample.split == Split::test; }

template <typename Test>
int64_t count_in(const Dataset& dataset, const Group& group, const Test& test) {
  return std::ranges::count_if(group, [&](int64_t i) { return std::invoke(test, dataset.samples[i]); });
}

class Splitter {
 public:
  Splitter(Dataset& dataset, const SplitPlan& plan)
      : dataset_(dataset),
        plan_(plan),
        groups_(related_samples(dataset)),
        or_groups_(std::ranges::any_of(dataset.samples, &Sample::group) ? ", or share their groups" : "") {}

  void run() {
    for (Sample& sample : dataset_.samples) {
      if (plan_.test_fraction > 0 || (plan_.val_fraction == 0 && is_validating(sample)))
        sample.split = Split::train;
    }
    leave_out_seen();
    leave_out_crossing();
    warn_of_look_alikes();
    if (plan_.test_fraction > 0) set_aside(plan_.test_fraction, Split::test);
    if (plan_.val_fraction > 0 && !plan_.cross_validated && dataset_.indices(Split::val).empty())
      set_aside(plan_.val_fraction / (1 - plan_.test_fraction), Split::val);
    for (const Split split : {Split::val, Split::test}) {
      if (const auto text = describe_missing_classes(dataset_, split, dataset_.class_counts(Split::train)))
        dataset_.warn(*text);
    }
  }

 private:
  template <typename... Args>
  void warn(fmt::format_string<Args...> format, Args&&... args) {
    dataset_.warnings.push_back(fmt::format(format, std::forward<Args>(args)...));
  }

  // Leaves out the samples that are `unwanted`, in each group that has a `cause`. Returns how many.
  template <typename Unwanted, typename Cause>
  int64_t leave_out(const Unwanted& unwanted, const Cause& is_cause, const char* reason) {
    int64_t count = 0;
    for (const Group& group : groups_) {
      const auto cause =
          std::ranges::find_if(group, [&](int64_t i) { return std::invoke(is_cause, dataset_.samples[i]); });
      for (size_t i = 0; cause != group.end() && i < group.size(); ++i) {
        Sample& sample = dataset_.samples[group[i]];
        if (!unwanted(sample)) continue;
        sample.split = Split::unused;
        dataset_.skipped.push_back(
            {sample.path, fmt::format(fmt::runtime(reason), dataset_.samples[*cause].path)});
        ++count;
      }
    }
    return count;
  }

  void leave_out_seen() {
    if (const int64_t count =
            leave_out(is_held_out, &Sample::seen, "not scored, since {} trained the starting weights"))
      warn("{} validation or test images trained the starting weights, and are not scored", count);
  }

  // The training copies go, unless a class would then keep too little to learn from.
  void leave_out_crossing() {
    const std::vector<int64_t> totals = dataset_.label_counts(Split::train);
    std::vector<int64_t> kept = totals;
    for (const Group& group : groups_) {
      if (count_in(dataset_, group, is_held_out) == 0) continue;
      for (const int64_t i : group)
        kept[dataset_.label_of(dataset_.samples[i])] -= is_training(dataset_.samples[i]) ? 1 : 0;
    }
    const auto is_needed = [&](const Sample& sample) {
      return is_training(sample) && 10 * kept[dataset_.label_of(sample)] < totals[dataset_.label_of(sample)];
    };
    if (const int64_t count =
            leave_out(is_held_out, is_needed, "not scored, as a copy or relative of the training image {}")) {
      warn(
          "{} validation or test images are copies of training images{}; they are not scored, since training "
          "needs its own",
          count, or_groups_);
    }
    const int64_t leaked = count_leaked(dataset_);
    if (const int64_t count =
            leave_out(is_training, is_held_out, "left out of training, as a copy or relative of {}")) {
      warn(
          "{} validation or test images are copies of training images{}; those {} training images are left "
          "out",
          leaked, or_groups_, count);
    }
    if (const int64_t count =
            leave_out(is_validating, is_testing, "left out of validation, as a copy or relative of {}"))
      warn("{} validation images are copies of test images{}, and are left out", count, or_groups_);
  }

  void set_aside(double fraction, Split split) {
    Groups free = related_samples(dataset_, LookAlikes::together);
    const bool has_related = free.size() < dataset_.samples.size();
    Random(plan_.seed, Draw::split).shuffle(free);
    const size_t barred =
        std::erase_if(free, [&](const Group& group) { return count_in(dataset_, group, &Sample::seen) > 0; });
    std::vector<ClassCounts> counts;
    for (Group& group : free) {
      std::erase_if(group, [&](int64_t i) { return !is_training(dataset_.samples[i]); });
      counts.emplace_back();
      for (const int64_t i : group) ++counts.back()[dataset_.label_of(dataset_.samples[i])];
    }
    const auto pool = static_cast<double>(dataset_.indices(Split::train).size());
    const std::vector<bool> chosen = choose_holdout(counts, dataset_.label_counts(Split::train), fraction);
    for (size_t group = 0; group < free.size(); ++group) {
      for (const int64_t i : free[group]) dataset_.samples[i].split = chosen[group] ? split : Split::train;
    }
    const auto held = static_cast<double>(dataset_.indices(split).size());
    if (barred > 0)
      warn("the {} split is drawn only from images that did not train the starting weights",
           split_name(split));
    if (has_related && std::abs(held - fraction * pool) > fraction * pool / 3 + 10)
      warn("related images stay together, so the {} split has {:.0f}% of them, not {:.0f}%",
           split_name(split), 100 * held / pool, 100 * fraction);
  }

  // They may be different things, so they stay.
  void warn_of_look_alikes() {
    const int64_t alike = count_leaked(dataset_, LookAlikes::together);
    if (20 * alike > std::ranges::count_if(dataset_.samples, is_held_out))
      warn(
          "{} validation or test images look much like training images, so images that do not may score "
          "lower",
          alike);
  }

  Dataset& dataset_;
  SplitPlan plan_;
  Groups groups_;
  const char* or_groups_;
};

}  // namespace

void make_splits(Dataset& dataset, const SplitPlan& plan) { Splitter(dataset, plan).run(); }

Dataset with_fold(Dataset dataset, const std::vector<int64_t>& fold) {
  for (const int64_t i : fold) dataset.samples.at(i).split = Split::val;
  return dataset;
}

std::optional<std::string> describe_missing_classes(const Dataset& dataset, Split split,
                                                    const std::vector<int64_t>& training_counts) {
  const std::vector<int64_t> counts = dataset.class_counts(split);
  std::vector<std::string> missing;
  for (size_t label = 0; label < counts.size(); ++label) {
    if (counts[label] == 0 && training_counts[label] > 0) missing.push_back(dataset.classes[label]);
  }
  if (missing.empty() || std::ranges::max(counts) == 0) return {};
  return fmt::format("the {} score says nothing of {} classes that the split lacks: {}", split_name(split),
                     missing.size(), listing(missing));
}

int64_t count_leaked(const Dataset& dataset, LookAlikes look_alikes) {
  int64_t leaked = 0;
  for (const Group& group : related_samples(dataset, look_alikes)) {
    if (count_in(dataset, group, is_training) > 0) leaked += count_in(dataset, group, is_held_out);
  }
  return leaked;
}

int64_t count_independent(const Dataset& dataset, Split split) {
  return std::ranges::count_if(related_samples(dataset, LookAlikes::together), [&](const Group& group) {
    return count_in(dataset, group, [&](const Sample& sample) { return sample.split == split; }) > 0;
  });
}

}  // namespace imgnet
