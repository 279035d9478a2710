#include "train/folds.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "base/random.h"
#include "data/groups.h"
#include "kernels/linear.h"

namespace imgnet {
namespace {

// Of standardised features. On the suite, photos of one burst lie above it, and few others of a class do.
constexpr float look_alike_cosine = 0.57F;
constexpr int64_t most_look_alikes = 23;  // with the image itself, a fold is still quickly solved

}  // namespace

LookAlikeLists find_look_alikes(const at::Tensor& rows, const at::Tensor& fitted, bool among_fitted) {
  constexpr int64_t rows_at_once = 2048;
  LookAlikeLists lists(rows.size(0));
  for (int64_t first = 0; first < rows.size(0); first += rows_at_once) {
    const at::Tensor cosines = kernels::row_products(rows.slice(0, first, first + rows_at_once), fitted);
    if (among_fitted) cosines.diagonal(first).zero_();
    const auto [nearest, which] = cosines.topk(std::min(most_look_alikes, fitted.size(0)));
    const at::Tensor counts = nearest.gt(look_alike_cosine).sum(1);
    for (int64_t i = 0; i < cosines.size(0); ++i) {
      const int64_t* const own = which.const_data_ptr<int64_t>() + i * which.size(1);
      lists[first + i].assign(own, own + counts.const_data_ptr<int64_t>()[i]);
    }
  }
  return lists;
}

std::vector<int64_t> sampling_order(const Dataset& dataset, uint64_t seed) {
  constexpr double first_of_each_class = 10;
  std::vector<int64_t> order = dataset.indices(Split::train);
  Random(seed, Draw::sample).shuffle(order);
  const std::vector<int64_t> counts = dataset.label_counts(Split::train);
  std::vector<double> taken(counts.size());
  std::vector<double> places(dataset.samples.size());
  for (const int64_t i : order) {
    const int64_t label = dataset.label_of(dataset.samples[i]);
    const double rank = taken[label]++;
    places[i] =
        rank < first_of_each_class ? rank - first_of_each_class : rank / static_cast<double>(counts[label]);
  }
  std::ranges::stable_sort(order, {}, [&](int64_t i) { return places[i]; });
  return order;
}

FoldMaker::FoldMaker(const Dataset& dataset, const std::vector<int64_t>& fitted)
    : counts_(dataset.classes.size() + 1), scorable_(fitted.size()) {
  std::vector<int64_t> rows(dataset.samples.size(), -1);
  for (const int64_t i : fitted) {
    rows[i] = std::ssize(labels_);
    ++counts_[labels_.emplace_back(dataset.label_of(dataset.samples[i]))];
  }
  for (const auto& related : related_samples(dataset, LookAlikes::together)) {
    std::vector<int64_t> group;
    std::map<int64_t, int64_t> own_counts;
    for (const int64_t i : related) {
      if (rows[i] >= 0) ++own_counts[labels_[group.emplace_back(rows[i])]];
    }
    const bool seen = std::ranges::any_of(related, [&](int64_t i) { return dataset.samples[i].seen; });
    for (const int64_t row : group)
      scorable_[row] = !seen && own_counts[labels_[row]] < counts_[labels_[row]];
    if (!group.empty()) groups_.push_back(std::move(group));
  }
}

// Where all of a class look alike, that is the class and no leak, so one of them always stays.
void FoldMaker::add_look_alikes(Fold& fold, const std::vector<int64_t>& candidates,
                                std::map<int64_t, int64_t> classmates_left) const {
  for (const int64_t row : candidates) {
    if (std::ssize(fold.left_out) == fold.scored + most_look_alikes) return;
    if (std::ranges::count(fold.left_out, row) > 0) continue;
    const auto left = classmates_left.find(labels_[row]);
    if (left == classmates_left.end() || left->second-- > 1) fold.left_out.push_back(row);
  }
}

std::vector<Fold> FoldMaker::of_groups(const LookAlikeLists& look_alikes) const {
  std::vector<Fold> folds;
  for (const std::vector<int64_t>& group : groups_) {
    if (std::ranges::none_of(group, [&](int64_t row) { return scorable_[row]; })) continue;
    std::vector<int64_t> candidates;
    std::map<int64_t, int64_t> classmates_left;
    for (const int64_t row : group) {
      --classmates_left.try_emplace(labels_[row], counts_[labels_[row]]).first->second;
      if (row < std::ssize(look_alikes)) std::ranges::copy(look_alikes[row], std::back_inserter(candidates));
    }
    add_look_alikes(folds.emplace_back(Fold{group, std::ssize(group)}), candidates, classmates_left);
  }
  return folds;
}

std::vector<Fold> FoldMaker::of_held_out(const Dataset& dataset, const std::vector<int64_t>& samples,
                                         const LookAlikeLists& look_alikes) const {
  std::vector<Fold> folds(samples.size(), {{}, 0});
  for (size_t i = 0; i < samples.size(); ++i) {
    const int64_t label = dataset.label_of(dataset.samples[samples[i]]);
    add_look_alikes(folds[i], look_alikes[i], {{label, counts_[label]}});
  }
  return folds;
}

}  // namespace imgnet
