#pragma once

#include "kernels/simd/bf16.h"
#include "kernels/simd/epilogue.h"
#include "kernels/simd/winograd_transforms.h"

// Moves one tile between an image and the 36 planes that are multiplied.
namespace imgnet::simd::IMGNET_ISA::winograd {

template <typename T>
IMGNET_INLINE auto read_planes(const T* first, int64_t plane) {
  return [=](int64_t y, int x) { return load(first + (y * 6 + x) * plane); };
}

IMGNET_INLINE auto write_planes(Operand* first, int64_t plane) {
  return [=](int64_t y, const Line<6>& row) {
    IMGNET_UNROLL for (int x = 0; x < 6; ++x) store(first + (y * 6 + x) * plane, row[x]);
  };
}

constexpr int64_t input_values(const ConvShape& shape) { return shape.height * shape.width * shape.channels; }
constexpr int64_t output_values(const ConvShape& shape) {
  return shape.output_height * shape.output_width * shape.filters;
}

// One tile, by its number in the batch.
struct Tile {
  Tile(const ConvShape& conv, const WinogradPlan& plan, int64_t tile)
      : shape(conv),
        number(tile),
        image(tile / (plan.tile_rows * plan.tile_columns)),
        row(tile / plan.tile_columns % plan.tile_rows),
        column(tile % plan.tile_columns),
        first(row == 0 && column == 0),
        last(row + 1 == plan.tile_rows && column + 1 == plan.tile_columns) {}

  int64_t input_pixels() const { return shape.height * shape.width; }
  int64_t output_pixels() const { return shape.output_height * shape.output_width; }
  // Where its image begins in a batch.
  int64_t input_offset() const { return image * input_values(shape); }
  int64_t output_offset() const { return image * output_values(shape); }

  template <typename T>
  IMGNET_INLINE Window<T, 6, 6> inputs(T* pixels, T* outside) const {
    return {pixels, shape.height, shape.width, shape.channels, 4 * row - 1, 4 * column - 1, outside};
  }

  // Side is 4, or 2 behind a pool.
  template <int Side, typename T>
  IMGNET_INLINE Window<T, Side, Side> outputs(T* pixels, T* outside) const {
    return {pixels, shape.output_height, shape.output_width, shape.filters, Side * row, Side * column,
            outside};
  }

  const ConvShape& shape;
  int64_t number, image, row, column;
  bool first, last;  // of its image
};

__attribute__((noinline)) inline void read_inputs(const Tile& tile, const float* image, const float* zeros,
                                                  Operand* planes, int64_t plane) {
  const auto window = tile.inputs(image, zeros);
  for (int64_t next = 0, channels = tile.shape.channels; next < channels; next += lanes) {
    const int64_t c = smaller(next, channels - lanes);  // the last vector may overlap the one before
    transform<6, 6, from_inputs>([&](int y, int x) { return load(window.pixels[y][x] + c); },
                                 write_planes(planes + c, plane));
  }
}

// Tiles' inputs overlap, so their gradients add up.
__attribute__((noinline)) inline void add_to_inputs(const Tile& tile, const Operand* planes, int64_t plane,
                                                    float* image, float* spare) {
  const auto window = tile.inputs(image, spare);
  for (int64_t c = 0, channels = tile.shape.channels; c < channels; c += lanes) {
    transform<6, 6, to_inputs>(read_planes(planes + c, plane), [&](int y, const Line<6>& row) {
      IMGNET_UNROLL for (int x = 0; x < 6; ++x) {
        store(window.pixels[y][x] + c, load(window.pixels[y][x] + c) + row[x]);
      }
    });
  }
}

// Pools a tile into `best`, and returns the winners.
IMGNET_INLINE Ints pool_tile(const Line<4> (&rows)[4], Floats<> (&best)[4]) {
  Ints winners{};
  IMGNET_UNROLL for (int i = 0; i < 4; ++i) {
    const int y = i / 2 * 2;
    const int x = i % 2 * 2;
    const Floats<> upper = larger_of(rows[y][x + 1], rows[y][x]);
    const Floats<> lower = larger_of(rows[y + 1][x + 1], rows[y + 1][x]);
    const Ints right = lower > upper ? rows[y + 1][x + 1] > rows[y + 1][x] : rows[y][x + 1] > rows[y][x];
    winners |= ((lower > upper) & (2 << 2 * i)) | (right & (1 << 2 * i));
    best[i] = larger_of(lower, upper);
  }
  return winners;
}

template <int Side>
__attribute__((noinline)) void write_outputs(const Tile& tile, const Operand* planes, int64_t plane,
                                             const ConvForward conv, float* spare) {
  const auto window = tile.outputs<Side>(conv.output + tile.output_offset(), spare);
  const float* const residuals = conv.epilogue.residual != nullptr ? conv.epilogue.residual : conv.output;
  const auto residual = tile.outputs<Side>(residuals + tile.output_offset(), conv.zeros);
  for (int64_t c = 0; c < conv.shape.filters; c += lanes) {
    // Four outputs, from the `first` of the tile on.
    const auto write = [&](int first, Floats<>(&values)[4]) __attribute__((always_inline)) {
      const auto pixel = [&](const auto& of, int i) { return of.pixels[(first + i) / Side][i % Side] + c; };
      apply_epilogue(conv.epilogue, c, values, [&](int i) { return pixel(residual, i); });
      IMGNET_UNROLL for (int i = 0; i < 4; ++i) store(pixel(window, i), values[i]);
    };
    Line<4> rows[4];
    transform<6, 4, to_outputs>(read_planes(planes + c, plane),
                                [&](int y, const Line<4>& row) { rows[y] = row; });
    if constexpr (Side == 4) {
      IMGNET_UNROLL for (int y = 0; y < 4; ++y) write(4 * y, rows[y].values);
    } else {
      Floats<> best[4];
      const Ints winners = pool_tile(rows, best);
      if (conv.winners != nullptr) store(conv.winners + tile.number * conv.shape.filters + c, winners);
      write(0, best);
    }
  }
}

template <int Side>
__attribute__((noinline)) void read_gradients(const Tile& tile, const float* image, const ConvBackward conv,
                                              Operand* planes, int64_t plane) {
  const auto window = tile.outputs<Side>(image, conv.zeros);
  for (int64_t c = 0; c < conv.shape.filters; c += lanes) {
    Ints winners{};
    if constexpr (Side == 2) {
      __builtin_memcpy(&winners, conv.winners + tile.number * conv.shape.filters + c, sizeof(winners));
    }
    const auto gradient = [&](int y, int x) {
      const Floats<> value = load(window.pixels[y * Side / 4][x * Side / 4] + c);
      if constexpr (Side == 4) return value;
      return (winners >> 2 * (y / 2 * 2 + x / 2) & 3) == y % 2 * 2 + x % 2 ? value : Floats<>{};
    };
    transform<4, 6, from_outputs>(gradient, write_planes(planes + c, plane));
  }
}

}  // namespace imgnet::simd::IMGNET_ISA::winograd
