#pragma once

#include <array>

#include "data/dataset.h"

namespace imgnet {

inline constexpr int64_t thumbnail_side = 16;
using Thumbnail = std::array<uint8_t, thumbnail_side * thumbnail_side>;

// Grey copies of uint8 images; none if they are smaller than that.
std::vector<Thumbnail> make_thumbnails(const at::Tensor& pixels);

// Sets `near_copy`, for one picture saved again, resized, exposed otherwise or filmed a moment later; and
// `look_alike`, which also takes in what only resembles that. Only images with the same labels are joined,
// since only those can flatter a score. The time grows about as their number does.
void find_near_copies(Dataset& dataset, const std::vector<Thumbnail>& thumbnails);
inline void find_near_copies(Dataset& decoded) { find_near_copies(decoded, make_thumbnails(decoded.pixels)); }

}  // namespace imgnet
