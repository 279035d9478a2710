#pragma once

#include "kernels/simd/table.h"
#include "kernels/simd/tile.h"

namespace imgnet::simd::IMGNET_ISA {

inline void pack_filters(const ConvPoolShape& shape, const float* weights, float* packed, int64_t begin,
                         int64_t end) {
  pack_panels(weights, shape.filters, shape.kernel * shape.kernel * shape.channels, packed, begin, end);
}

// A tile's four rows are the four corners of one pool window, so the pool never leaves the registers.
template <int Vectors>
__attribute__((noinline)) void conv_pool_panel(const ConvPoolShape shape, const ConvPoolBuffers buffers,
                                               int64_t first_filter, int64_t begin, int64_t end) {
  const int64_t row = shape.width * shape.channels;
  const int64_t run = shape.kernel * shape.channels;
  const int64_t right = shape.stride * shape.channels;
  const int64_t down = shape.stride * row;
  const int64_t corners[tile_rows] = {0, right, down, down + right};
  const float* const panel = buffers.packed_filters + first_filter * shape.kernel * run;

  for (int64_t window = begin; window < end; ++window) {
    const int64_t line = window / shape.pooled_width;
    const float* const input = buffers.input + line / shape.pooled_height * shape.height * row +
                               2 * (line % shape.pooled_height * down + window % shape.pooled_width * right);
    Tile<Vectors> tile;
    for (int64_t y = 0; y < shape.kernel; ++y) {
      tile.accumulate(input + y * row, corners, panel + y * run * Vectors * lanes, run);
    }
    IMGNET_UNROLL for (int64_t v = 0; v < Vectors; ++v) {
      Floats<> best = tile.sums[0][v];
      Ints winner = {};
      IMGNET_UNROLL for (int corner = 1; corner < tile_rows; ++corner) {
        const Ints better = tile.sums[corner][v] > best;
        best = better ? tile.sums[corner][v] : best;
        winner = better ? Ints{} + corner : winner;
      }
      const int64_t filter = first_filter + v * lanes;
      best += load(buffers.padded_bias + filter);
      const Ints silent = best <= 0;  // false for NaN, which must reach the loss
      store_within(buffers.output + window * shape.filters + filter, silent ? Floats<>{} : best,
                   shape.filters - filter);
      if (buffers.winners) store(buffers.winners + window * shape.padded_filters + filter, winner | silent);
    }
  }
}

inline void conv_pool_relu(const ConvPoolShape& shape, const ConvPoolBuffers& buffers, int64_t begin,
                           int64_t end) {
  constexpr int64_t block = 128;  // windows whose input stays in cache from one panel to the next
  for (int64_t start = begin; start < end; start += block) {
    for_each_panel(shape.filters, [&]<int Vectors>(int64_t first_filter) {
      conv_pool_panel<Vectors>(shape, buffers, first_filter, start, smaller(start + block, end));
    });
  }
}

}  // namespace imgnet::simd::IMGNET_ISA
