#pragma once

#include "kernels/simd/table.h"
#include "kernels/simd/tile.h"

namespace imgnet::simd::IMGNET_ISA {

// Adds up the lanes of four vectors, giving one total for each.
template <int Lanes>
IMGNET_INLINE Floats<4> lane_totals(const Floats<Lanes> (&v)[4]) {
  if constexpr (Lanes == 4) {
    const Floats<4> low =
        Floats<4>{v[0][0], v[1][0], v[0][1], v[1][1]} + Floats<4>{v[0][2], v[1][2], v[0][3], v[1][3]};
    const Floats<4> high =
        Floats<4>{v[2][0], v[3][0], v[2][1], v[3][1]} + Floats<4>{v[2][2], v[3][2], v[2][3], v[3][3]};
    return Floats<4>{low[0], low[1], high[0], high[1]} + Floats<4>{low[2], low[3], high[2], high[3]};
  } else {
    Floats<Lanes / 2> folded[4];
    IMGNET_UNROLL for (int i = 0; i < 4; ++i) {
      Floats<Lanes / 2> halves[2];
      __builtin_memcpy(halves, &v[i], sizeof(halves));
      folded[i] = halves[0] + halves[1];
    }
    return lane_totals<Lanes / 2>(folded);
  }
}

// Dot products of four weight rows with `Images` inputs. Both run along memory, so nothing is packed.
template <int Images>
IMGNET_INLINE void dot_tile(const float* const (&weights)[4], const float* inputs, int64_t input_stride,
                            int64_t depth, Floats<4> (&totals)[Images]) {
  Floats<> sums[Images][4];
  IMGNET_UNROLL for (int i = 0; i < Images; ++i) set_to_zero(sums[i]);
  int64_t k = 0;
  for (; k + lanes <= depth; k += lanes) {
    Floats<> input[Images];
    IMGNET_UNROLL for (int i = 0; i < Images; ++i) input[i] = load(inputs + i * input_stride + k);
    IMGNET_UNROLL for (int row = 0; row < 4; ++row) {
      const Floats<> weight = in_register(load(weights[row] + k));
      IMGNET_UNROLL for (int i = 0; i < Images; ++i) sums[i][row] += weight * input[i];
    }
  }
  IMGNET_UNROLL for (int i = 0; i < Images; ++i) totals[i] = lane_totals<lanes>(sums[i]);
  for (; k < depth; ++k) {
    const Floats<4> column{weights[0][k], weights[1][k], weights[2][k], weights[3][k]};
    IMGNET_UNROLL for (int i = 0; i < Images; ++i) totals[i] += column * inputs[i * input_stride + k];
  }
}

// Adds inputs [k, k + depth) to four outputs of some images; the last such part applies the activation.
template <int Images>
__attribute__((noinline)) void linear_tile(const Linear& layer, int64_t image, int64_t output,
                                           int64_t outputs, int64_t k, int64_t depth) {
  const float* weights[4];
  for (int row = 0; row < 4; ++row)
    weights[row] = layer.weight + (output + smaller(row, outputs - 1)) * layer.inputs + k;
  Floats<4> totals[Images];
  dot_tile<Images>(weights, layer.input + image * layer.inputs + k, layer.inputs, depth, totals);
  const float slope = k + depth == layer.inputs ? layer.slope : 1;
  IMGNET_UNROLL for (int i = 0; i < Images; ++i) {
    float* const target = layer.output + (image + i) * layer.outputs + output;
    const float* const before = k == 0 ? layer.bias + output : target;
    const Floats<4> sum = totals[i] + load_within<4>(before, outputs);
    store_within<4>(target, sum < 0 ? sum * slope : sum, outputs);
  }
}

inline void linear(const Linear& layer, Block block) {
  // Four weight rows stay in the first cache while a group of images streams past from the second.
  constexpr int64_t group = int64_t{22} * tile_vectors;
  const int64_t part = divide_up(divide_up(layer.inputs, divide_up(layer.inputs, 1024)), lanes) * lanes;
  for (int64_t first = block.first_row; first < block.end_row; first += group) {
    const int64_t end = smaller(first + group, block.end_row);
    for (int64_t k = 0; k < layer.inputs; k += part) {
      for (int64_t output = block.first_column; output < block.end_column; output += 4) {
        for (int64_t image = first; image < end; image += tile_vectors) {
          with_constant<tile_vectors>(smaller(tile_vectors, end - image), [&]<int Images>() {
            linear_tile<Images>(layer, image, output, smaller(4, block.end_column - output), k,
                                smaller(part, layer.inputs - k));
          });
        }
      }
    }
  }
}

template <int Vectors>
__attribute__((noinline)) void multiply_panel(const Product product, const Block block, int64_t column,
                                              float* panel) {
  const int64_t room = block.end_column - column;
  for (int64_t k = 0; k < product.depth; ++k) {
    IMGNET_UNROLL for (int64_t v = 0; v < Vectors; ++v) {
      store(panel + (k * Vectors + v) * lanes,
            load_within(product.right + k * product.columns + column + v * lanes, room - v * lanes));
    }
  }
  for (int64_t first = block.first_row; first < block.end_row; first += tile_rows) {
    const int64_t rows = smaller(tile_rows, block.end_row - first);
    int64_t offsets[tile_rows];
    for (int row = 0; row < tile_rows; ++row) offsets[row] = smaller(row, rows - 1) * product.left_row_stride;
    Tile<Vectors> tile;
    tile.accumulate(product.left + first * product.left_row_stride, offsets, panel, product.depth,
                    product.left_depth_stride);
    IMGNET_UNROLL for (int row = 0; row < tile_rows; ++row) {
      float* const target = product.result + (first + smaller(row, rows - 1)) * product.columns + column;
      IMGNET_UNROLL for (int64_t v = 0; v < Vectors; ++v)
          store_within(target + v * lanes, tile.sums[row][v], room - v * lanes);
    }
  }
}

inline void multiply(const Product& product, Block block, float* scratch) {
  for_each_panel(block.end_column - block.first_column, [&]<int Vectors>(int64_t offset) {
    multiply_panel<Vectors>(product, block, block.first_column + offset, scratch);
  });
}

}  // namespace imgnet::simd::IMGNET_ISA
