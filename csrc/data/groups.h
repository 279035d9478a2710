#pragma once

#include <cstdint>
#include <vector>

#include "data/dataset.h"

namespace imgnet {

using Groups = std::vector<std::vector<int64_t>>;

// Sets each sample's group from the group option, unless a column of labels already has. A name that the
// pattern misses is an error, unless it `may_miss`.
void group_by_pattern(Dataset& dataset, const std::string& pattern, bool may_miss = false);

// The samples that belong on one side of a split: identical pixels, near copies, Roboflow's
// NAME_jpg.rf.HASH.jpg, or one group. A split of imgnet's own costs nothing for keeping look-alikes together
// too.
enum class LookAlikes : uint8_t { apart, together };
Groups related_samples(const Dataset& dataset, LookAlikes look_alikes = LookAlikes::apart);

}  // namespace imgnet
