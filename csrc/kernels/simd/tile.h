#pragma once

#include "kernels/simd/vector.h"

namespace imgnet::simd::IMGNET_ISA {

// A block of a matrix product that lives in registers: 4 rows of up to `tile_vectors` vectors.
inline constexpr int tile_rows = 4;
inline constexpr int tile_vectors = lanes == 16 ? 4 : 3;

template <int Vectors>
struct Tile {
  Floats<> sums[tile_rows][Vectors] = {};

  // sums[row] += left[row_offsets[row] + k] * (row k of the packed panel), for k below depth.
  IMGNET_INLINE void accumulate(const float* left, const int64_t (&row_offsets)[tile_rows], const float* panel,
                                int64_t depth) {
    for (int64_t k = 0; k < depth; ++k) {
      Floats<> right[Vectors];
      IMGNET_UNROLL for (int64_t v = 0; v < Vectors; ++v) right[v] = load(panel + (k * Vectors + v) * lanes);
      IMGNET_UNROLL for (int row = 0; row < tile_rows; ++row) {
        const float factor = left[row_offsets[row] + k];
        IMGNET_UNROLL for (int v = 0; v < Vectors; ++v) sums[row][v] += factor * right[v];
      }
    }
  }
};

// Cuts `columns` into panels of nearly equal width, and calls body.operator()<vectors>(first column).
template <typename Body>
IMGNET_INLINE void for_each_panel(int64_t columns, const Body& body) {
  int64_t vectors_left = divide_up(columns, lanes);
  for (int64_t first = 0; vectors_left > 0;) {
    const int64_t vectors = divide_up(vectors_left, divide_up(vectors_left, tile_vectors));
    with_constant<tile_vectors>(vectors, [&]<int Vectors>() { body.template operator()<Vectors>(first); });
    vectors_left -= vectors;
    first += vectors * lanes;
  }
}

// Transposes steps [begin, end) of a columns x depth matrix into panels, padded with zeros.
inline void pack_panels(const float* matrix, int64_t columns, int64_t depth, float* packed, int64_t begin,
                        int64_t end) {
  constexpr int64_t block = 64;  // keeps the rows being written in the first cache
  for_each_panel(columns, [&]<int Vectors>(int64_t first) {
    constexpr int64_t width = int64_t{Vectors} * lanes;
    float* const panel = packed + first * depth;
    for (int64_t start = begin; start < end; start += block) {
      const int64_t stop = smaller(start + block, end);
      for (int64_t column = 0; column < width; ++column) {
        if (first + column < columns) {
          const float* const source = matrix + (first + column) * depth;
          IMGNET_UNROLL for (int64_t k = start; k < stop; ++k) panel[k * width + column] = source[k];
        } else {
          for (int64_t k = start; k < stop; ++k) panel[k * width + column] = 0;
        }
      }
    }
  });
}

}  // namespace imgnet::simd::IMGNET_ISA
