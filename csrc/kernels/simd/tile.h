#pragma once

#include "kernels/simd/vector.h"

namespace imgnet::simd::IMGNET_ISA {

// A block of a matrix product that lives in registers: 4 rows of up to `tile_vectors` vectors.
inline constexpr int tile_rows = 4;
inline constexpr int tile_vectors = lanes == 16 ? 4 : 3;

template <int Vectors>
struct Tile {
  IMGNET_INLINE Tile() { IMGNET_UNROLL for (auto& row : sums) set_to_zero(row); }

  Floats<> sums[tile_rows][Vectors];

  // sums[row] += left[row_offsets[row] + k * left_step] * (row k of the packed panel), for k below depth.
  IMGNET_INLINE void accumulate(const float* left, const int64_t (&row_offsets)[tile_rows],
                                const float* panel, int64_t depth, int64_t left_step = 1) {
    for (int64_t k = 0; k < depth; ++k) {
      Floats<> right[Vectors];
      IMGNET_UNROLL for (int64_t v = 0; v < Vectors; ++v) right[v] = load(panel + (k * Vectors + v) * lanes);
      IMGNET_UNROLL for (int row = 0; row < tile_rows; ++row) {
        const float factor = left[row_offsets[row] + k * left_step];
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

// Turns four rows of `steps` values into `steps` rows of four. Rows from `rows` on count as zeros.
IMGNET_INLINE void transpose_four(const float* source, int64_t rows, int64_t source_stride, int64_t steps,
                                  float* target, int64_t target_stride) {
  int64_t k = 0;
  for (; rows >= 4 && k + 4 <= steps; k += 4) {
    Floats<4> in[4];
    IMGNET_UNROLL for (int row = 0; row < 4; ++row) in[row] = load<4>(source + row * source_stride + k);
    IMGNET_UNROLL for (int i = 0; i < 4; ++i) {
      store(target + (k + i) * target_stride, Floats<4>{in[0][i], in[1][i], in[2][i], in[3][i]});
    }
  }
  for (; k < steps; ++k) {
    for (int row = 0; row < 4; ++row)
      target[k * target_stride + row] = row < rows ? source[row * source_stride + k] : 0;
  }
}

inline void transpose(const float* source, int64_t source_stride, int64_t rows, int64_t columns,
                      float* target, int64_t target_stride) {
  int64_t row = 0;
  for (; row + 4 <= rows; row += 4)
    transpose_four(source + row * source_stride, 4, source_stride, columns, target + row, target_stride);
  for (; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column)
      target[column * target_stride + row] = source[row * source_stride + column];
  }
}

// Transposes steps [begin, end) of a columns x depth matrix into panels, padded with zeros.
inline void pack_panels(const float* matrix, int64_t columns, int64_t depth, float* packed, int64_t begin,
                        int64_t end) {
  for_each_panel(columns, [&]<int Vectors>(int64_t first) {
    constexpr int64_t width = int64_t{Vectors} * lanes;
    constexpr int64_t block = 64;  // keeps the rows being written in the first cache
    float* const panel = packed + first * depth;
    for (int64_t start = begin; start < end; start += block) {
      const int64_t steps = smaller(block, end - start);
      for (int64_t column = 0; column < width; column += 4) {
        transpose_four(matrix + (first + column) * depth + start, columns - first - column, depth, steps,
                       panel + start * width + column, width);
      }
    }
  });
}

}  // namespace imgnet::simd::IMGNET_ISA
