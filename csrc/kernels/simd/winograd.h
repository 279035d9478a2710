#pragma once

#include "kernels/simd/panel_product.h"
#include "kernels/simd/winograd_transforms.h"

// 3 x 3 convolutions of stride 1 and padding 1, in a quarter of the multiplications.
namespace imgnet::simd::IMGNET_ISA::winograd {

inline constexpr int products = 36;

IMGNET_INLINE auto read_planes(const float* first, int64_t plane) {
  return [=](int64_t y, int x) { return load(first + (y * 6 + x) * plane); };
}

IMGNET_INLINE auto write_planes(float* first, int64_t plane) {
  return [=](int64_t y, const Line<6>& row) {
    IMGNET_UNROLL for (int x = 0; x < 6; ++x) store(first + (y * 6 + x) * plane, row[x]);
  };
}

// Calls visit(offset among the taps, offset in a plane) for each vector of the rows [begin, end).
template <typename Visit>
IMGNET_INLINE void for_each_filter(WinogradFilters size, int64_t begin, int64_t end, const Visit& visit) {
  for (int64_t first = 0; first < size.columns; first += panel_width) {
    for (int64_t row = begin; row < end; ++row) {
      for (int64_t c = 0; c < smaller(panel_width, size.columns - first); c += lanes)
        visit(row * 9 * size.columns + first + c, first * size.rows + row * panel_width + c);
    }
  }
}

inline void pack_filters(WinogradFilters size, const float* taps, float* packed, int64_t begin, int64_t end) {
  for_each_filter(size, begin, end, [&](int64_t tap, int64_t place) {
    transform<3, 6, from_taps>(
        [&](int64_t y, int x) { return load(taps + tap + (y * 3 + x) * size.columns); },
        write_planes(packed + place, size.plane));
  });
}

inline void unpack_gradient(WinogradFilters size, const float* packed, float* taps, int64_t begin,
                            int64_t end) {
  for_each_filter(size, begin, end, [&](int64_t tap, int64_t place) {
    transform<6, 3, to_taps>(read_planes(packed + place, size.plane), [&](int64_t y, const Line<3>& row) {
      IMGNET_UNROLL for (int x = 0; x < 3; ++x) store(taps + tap + (y * 3 + x) * size.columns, row[x]);
    });
  });
}

// One tile, by its number in the batch.
struct Tile {
  Tile(const ConvShape& conv, const WinogradPlan& plan, int64_t tile)
      : shape(conv),
        number(tile),
        image(tile / (plan.tile_rows * plan.tile_columns)),
        row(tile / plan.tile_columns % plan.tile_rows),
        column(tile % plan.tile_columns) {}

  template <typename T>
  IMGNET_INLINE Window<T, 6, 6> inputs(T* batch, T* outside) const {
    T* const pixels = batch + image * shape.height * shape.width * shape.channels;
    return {pixels, shape.height, shape.width, shape.channels, 4 * row - 1, 4 * column - 1, outside};
  }

  // Side is 4, or 2 behind a pool.
  template <int Side, typename T>
  IMGNET_INLINE Window<T, Side, Side> outputs(T* batch, T* outside) const {
    T* const pixels = batch + image * shape.output_height * shape.output_width * shape.filters;
    return {pixels, shape.output_height, shape.output_width, shape.filters, Side * row, Side * column,
            outside};
  }

  const ConvShape& shape;
  int64_t number, image, row, column;
};

__attribute__((noinline)) inline void read_inputs(const Tile& tile, const float* batch, const float* zeros,
                                                  float* planes, int64_t plane) {
  const auto window = tile.inputs(batch, zeros);
  for (int64_t c = 0, channels = tile.shape.channels; c < channels; c += lanes) {
    transform<6, 6, from_inputs>([&](int y, int x) { return load(window.pixels[y][x] + c); },
                                 write_planes(planes + c, plane));
  }
}

// Tiles' inputs overlap, so their gradients add up.
__attribute__((noinline)) inline void add_to_inputs(const Tile& tile, const float* planes, int64_t plane,
                                                    float* batch, float* spare) {
  const auto window = tile.inputs(batch, spare);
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
__attribute__((noinline)) void write_outputs(const Tile& tile, const float* planes, int64_t plane,
                                             const ConvForward conv, float* spare) {
  const auto window = tile.outputs<Side>(conv.output, spare);
  const auto residual =
      tile.outputs<Side>(conv.finish.residual != nullptr ? conv.finish.residual : conv.output, conv.zeros);
  for (int64_t c = 0; c < conv.shape.filters; c += lanes) {
    // Four outputs, from the `first` of the tile on.
    const auto write = [&](int first, Floats<>(&values)[4]) __attribute__((always_inline)) {
      const auto pixel = [&](const auto& of, int i) { return of.pixels[(first + i) / Side][i % Side] + c; };
      finish_values(conv.finish, c, values, [&](int i) { return pixel(residual, i); });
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
__attribute__((noinline)) void read_gradients(const Tile& tile, const ConvBackward conv, float* planes,
                                              int64_t plane) {
  const auto window = tile.outputs<Side>(conv.output_gradient, conv.zeros);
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

// The transformed inputs and outputs of a block of tiles, and a pixel that may be overwritten.
struct Scratch {
  Scratch(const WinogradPlan& plan, float* memory)
      : inputs(memory),
        outputs(inputs + products * plan.input_plane),
        spare(outputs + products * plan.output_plane) {}

  float *inputs, *outputs, *spare;
};

// The tiles [begin, end), at most a block.
inline void forward(const ConvForward& conv, const WinogradPlan& plan, WinogradFilters filters, int64_t begin,
                    int64_t end, float* memory) {
  const Scratch scratch(plan, memory);
  for (int64_t i = 0; i < end - begin; ++i) {
    read_inputs(Tile(conv.shape, plan, begin + i), conv.input, conv.zeros,
                scratch.inputs + i * plan.input_stride, plan.input_plane);
  }
  for (int64_t p = 0; p < products; ++p) {
    multiply_panels({end - begin,
                     filters.columns,
                     filters.rows,
                     scratch.inputs + p * plan.input_plane,
                     plan.input_stride,
                     1,
                     {conv.filters + p * filters.plane, panel_width, filters.rows * panel_width},
                     {scratch.outputs + p * plan.output_plane, plan.output_stride, panel_width}});
  }
  for (int64_t i = 0; i < end - begin; ++i) {
    (conv.shape.pool ? write_outputs<2> : write_outputs<4>)(Tile(conv.shape, plan, begin + i),
                                                            scratch.outputs + i * plan.output_stride,
                                                            plan.output_plane, conv, scratch.spare);
  }
}

// The images [begin, end). Here the filters and their gradient have a row for each output channel.
inline void backward(const ConvBackward& conv, const WinogradPlan& plan, WinogradFilters filters,
                     int64_t begin, int64_t end, float* memory) {
  const Scratch scratch(plan, memory);
  const int64_t per_image = plan.tile_rows * plan.tile_columns;
  const int64_t image_size = conv.shape.height * conv.shape.width * conv.shape.channels;
  const int64_t panel_size = filters.rows * panel_width;
  for (int64_t first = begin * per_image; first < end * per_image; first += plan.block) {
    const int64_t count = smaller(plan.block, end * per_image - first);
    for (int64_t i = 0; i < count; ++i) {
      const Tile tile(conv.shape, plan, first + i);
      read_inputs(tile, conv.input, conv.zeros, scratch.inputs + i * plan.input_stride, plan.input_plane);
      (conv.shape.pool ? read_gradients<2> : read_gradients<4>)(tile, conv,
                                                                scratch.outputs + i * plan.output_stride,
                                                                plan.output_plane);
    }
    for (int64_t p = 0; p < products; ++p) {
      float* const inputs = scratch.inputs + p * plan.input_plane;
      const float* const outputs = scratch.outputs + p * plan.output_plane;
      multiply_panels({filters.rows,
                       filters.columns,
                       count,
                       outputs,
                       1,
                       plan.output_stride,
                       {inputs, plan.input_stride, panel_width},
                       {conv.filter_gradient + p * filters.plane, panel_width, panel_size},
                       /*accumulate=*/first > begin * per_image});
      if (conv.input_gradient == nullptr) continue;
      // The inputs have served, so their gradient takes their place in the cache.
      multiply_panels({count,
                       filters.columns,
                       filters.rows,
                       outputs,
                       plan.output_stride,
                       1,
                       {conv.filters + p * filters.plane, panel_width, panel_size},
                       {inputs, plan.input_stride, panel_width}});
    }
    for (int64_t i = 0; i < count && conv.input_gradient != nullptr; ++i) {
      const Tile tile(conv.shape, plan, first + i);
      if (tile.number % per_image == 0) fill_zeros(conv.input_gradient + tile.image * image_size, image_size);
      add_to_inputs(tile, scratch.inputs + i * plan.input_stride, plan.input_plane, conv.input_gradient,
                    scratch.spare);
    }
  }
}

}  // namespace imgnet::simd::IMGNET_ISA::winograd
