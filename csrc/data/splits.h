#pragma once

#include <cstdint>
#include <optional>

#include "data/groups.h"

namespace imgnet {

struct SplitPlan {
  double val_fraction;   // for data with no validation split; 0 turns validation images into training ones
  double test_fraction;  // if above 0, the data's own splits are pooled
  uint64_t seed;
  bool cross_validated = false;  // so no validation split is made
};

// Afterwards no related images lie in two splits, and no `seen` image is held out. Where the data's own
// splits break those rules, images become unused, and are listed in `skipped`. Adds the warnings.
void make_splits(Dataset& dataset, const SplitPlan& plan);

// With those samples in the validation split.
Dataset with_fold(Dataset dataset, const std::vector<int64_t>& fold);

// The warning, if the split lacks classes that training has.
std::optional<std::string> describe_missing_classes(const Dataset& dataset, Split split,
                                                    const std::vector<int64_t>& training_counts);

// How many validation and test images are related to a training image.
int64_t count_leaked(const Dataset& dataset, LookAlikes look_alikes = LookAlikes::apart);

// How many unrelated pictures or groups the split has.
int64_t count_independent(const Dataset& dataset, Split split);

}  // namespace imgnet
