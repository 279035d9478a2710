#pragma once

#include "data/dataset.h"
#include "train/ridge.h"

// Which images cross-validation leaves out together.
namespace imgnet {

// For each row, the fitted rows that look much like it, the nearest first.
using LookAlikeLists = std::vector<std::vector<int64_t>>;

// From rows of unit length. If `rows` are the first of `fitted`, none is its own look-alike.
LookAlikeLists find_look_alikes(const at::Tensor& rows, const at::Tensor& fitted, bool among_fitted);

// The training images in an order whose every beginning is a fair sample, with some of each class.
std::vector<int64_t> sampling_order(const Dataset& dataset, uint64_t seed);

// The folds of a fit whose rows are those samples.
class FoldMaker {
 public:
  FoldMaker(const Dataset& dataset, const std::vector<int64_t>& fitted);

  // A fold for each group of related images, with their look-alikes too if there are lists.
  std::vector<Fold> of_groups(const LookAlikeLists& look_alikes = {}) const;
  // A fold for each of those other samples, of its look-alikes.
  std::vector<Fold> of_held_out(const Dataset& dataset, const std::vector<int64_t>& samples,
                                const LookAlikeLists& look_alikes) const;
  // Whether a row's left-out prediction means anything: its class has images in other groups, and its group
  // did not train the starting weights.
  const std::vector<bool>& scorable() const { return scorable_; }

 private:
  void add_look_alikes(Fold& fold, const std::vector<int64_t>& candidates,
                       std::map<int64_t, int64_t> classmates_left) const;

  std::vector<std::vector<int64_t>> groups_;  // of rows
  std::vector<int64_t> labels_, counts_;
  std::vector<bool> scorable_;
};

}  // namespace imgnet
