#pragma once

#include <cstdint>

#include "data/groups.h"

namespace imgnet {

struct SplitPlan {
  double val_fraction;   // for data with no validation split; 0 turns validation images into training ones
  double test_fraction;  // if above 0, the data's own splits are pooled
  uint64_t seed;
};

// Afterwards no related images lie in two splits, and no `seen` image is held out. Where the data's own
// splits break those rules, images become unused, and are listed in `skipped`. Adds the warnings.
void make_splits(Dataset& dataset, const SplitPlan& plan);

// How many validation and test images are related to a training image.
int64_t count_leaked(const Dataset& dataset, LookAlikes look_alikes = LookAlikes::apart);

// How many unrelated pictures or groups the split has.
int64_t count_independent(const Dataset& dataset, Split split);

}  // namespace imgnet
