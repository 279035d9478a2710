#pragma once

#include <ATen/Parallel.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "kernels/buffers.h"
#include "kernels/simd/layers.h"

// What the users of simd::DenseKernels share.
namespace imgnet::kernels {

// The room that the kernels need for rows of one depth, in floats.
struct DenseSizes {
  DenseSizes(const simd::DenseKernels& kernels, int64_t values)
      : depth(at::divup(values, kernels.lanes) * kernels.lanes),
        panel(kernels.panel_size(values)),
        // Enough rows that reading the panels costs little, and few enough to stay in a cache.
        block(6 * std::clamp<int64_t>(24'000 * kernels.per_lane / depth, 8, 22)),
        scratch((std::max(block, kernels.panel_width) + 1) * (depth + 2 * kernels.lanes)) {}

  int64_t depth, panel, block, scratch;
};

// Packs the panels [begin, end), whose columns are those rows.
inline void pack_dense(const simd::DenseKernels& kernels, const simd::DenseRows& rows, int64_t begin,
                       int64_t end, float* panels, float* scales, float* scratch) {
  for (int64_t panel = begin; panel < end; ++panel) {
    const int64_t first = panel * kernels.panel_width;
    kernels.pack_panel({rows.first + first * rows.stride, std::min(kernels.panel_width, rows.count - first),
                        rows.depth, rows.stride},
                       panels + panel * DenseSizes(kernels, rows.depth).panel, scales + first, scratch);
  }
}

// The room for a matrix that is packed by its columns: its panels, then its scales.
inline int64_t packed_size(const simd::DenseKernels& kernels, int64_t depth, int64_t columns) {
  return at::divup(columns, kernels.panel_width) * (DenseSizes(kernels, depth).panel + kernels.panel_width);
}

inline simd::PackedColumns pack_columns(const simd::DenseKernels& kernels, const simd::DenseRows& rows,
                                        float* room) {
  float* const scales =
      room + at::divup(rows.depth, kernels.panel_width) * DenseSizes(kernels, rows.count).panel;
  kernels.pack_columns(rows, room, scales);
  return {room, scales, rows.depth};
}

// Parts of this thread's scratch, of those sizes.
template <size_t Count>
std::array<float*, Count> scratch_parts(const std::array<int64_t, Count>& sizes) {
  std::array<float*, Count> parts{thread_scratch(std::reduce(sizes.begin(), sizes.end()))};
  for (size_t i = 1; i < Count; ++i) parts[i] = parts[i - 1] + sizes[i - 1];
  return parts;
}

}  // namespace imgnet::kernels
