#pragma once

#include <cstdint>
#include <map>
#include <vector>

namespace imgnet {

// How many images of each class a group has, by label.
using ClassCounts = std::map<int64_t, int64_t>;

// Which of the groups to hold out, so that each class gives as near `fraction` of its `totals` as they allow,
// and keeps a training image. Earlier groups are preferred.
std::vector<bool> choose_holdout(const std::vector<ClassCounts>& groups, const std::vector<int64_t>& totals,
                                 double fraction);

}  // namespace imgnet
