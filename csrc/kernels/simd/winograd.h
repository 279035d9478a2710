#pragma once

#include "kernels/simd/panel_product.h"
#include "kernels/simd/winograd_norms.h"

// 3 x 3 convolutions of stride 1 and padding 1, in a quarter of the multiplications.
namespace imgnet::simd::IMGNET_ISA::winograd {

inline constexpr int products = 36;

inline constexpr int64_t together = per_lane<Operand>;

// Calls visit(row, offset among the taps, offset in a plane) for each vector of the rows [begin, end). In the
// plane, `Together` rows share lanes.
template <int64_t Together, typename Visit>
IMGNET_INLINE void for_each_filter(WinogradFilters size, int64_t begin, int64_t end, const Visit& visit) {
  for (int64_t first = 0; first < size.columns; first += panel_width) {
    for (int64_t row = begin; row < end; ++row) {
      const int64_t start = first * size.rows + (row - row % Together) * panel_width;
      for (int64_t c = 0; c < smaller(panel_width, size.columns - first); c += lanes)
        visit(row, row * 9 * size.columns + first + c, start + c * Together);
    }
  }
}

// `begin` must be even.
inline void pack_filters(WinogradFilters size, const float* taps, void* packed, int64_t begin, int64_t end) {
  for_each_filter<together>(size, begin, end, [&](int64_t row, int64_t tap, int64_t place) {
    transform<3, 6, from_taps>(
        [&](int64_t y, int x) { return load(taps + tap + (y * 3 + x) * size.columns); },
        [&](int64_t y, const Line<6>& line) {
          Operand* const target = static_cast<Operand*>(packed) + place + y * 6 * size.plane;
          IMGNET_UNROLL for (int x = 0; x < 6; ++x)
              store_in_lanes(target + x * size.plane, line[x], row % together);
        });
  });
}

inline void unpack_gradient(WinogradFilters size, const float* packed, float* taps) {
  for_each_filter<1>(size, 0, size.rows, [&](int64_t /*row*/, int64_t tap, int64_t place) {
    transform<6, 3, to_taps>(read_planes(packed + place, size.plane), [&](int64_t y, const Line<3>& row) {
      IMGNET_UNROLL for (int x = 0; x < 3; ++x) store(taps + tap + (y * 3 + x) * size.columns, row[x]);
    });
  });
}

// A thread's memory: the planes of a block of tiles; one plane of each kind again, for pairing its rows; and
// an input and an output image, as the tiles are to read them.
struct Scratch {
  Scratch(const ConvShape& shape, const WinogradPlan& plan, float* memory)
      : inputs(reinterpret_cast<Operand*>(memory)),
        outputs(inputs + products * plan.input_plane),
        paired_inputs(outputs + products * plan.output_plane),
        paired_outputs(paired_inputs + plan.input_plane),
        spare(reinterpret_cast<float*>(paired_outputs + plan.output_plane)),
        output_image(spare + plan.input_stride + plan.output_stride),
        input_image(output_image + output_values(shape)) {}

  Operand *inputs, *outputs, *paired_inputs, *paired_outputs;
  float *spare, *output_image, *input_image;  // the first is a pixel that may be overwritten
};

// Adds the share of a batch, of `size` values an image, that falls to the tiles [begin, end). An image may be
// read whole at its first tile, so one of several blocks is fetched an image ahead.
inline void look_ahead_to(Lookahead& lookahead, const WinogradPlan& plan, const float* batch, int64_t size,
                          int64_t begin, int64_t end) {
  const int64_t tiles = plan.tile_rows * plan.tile_columns;
  const int64_t lead = tiles > plan.block ? tiles : 0;
  if (batch != nullptr) lookahead.add(batch + (begin + lead) * size / tiles, (end - begin) * size / tiles);
}

// How many register tiles a product of that size takes, in all 36 planes.
constexpr int64_t register_tiles(int64_t rows, int64_t columns) {
  return products * divide_up(rows, panel_rows) * divide_up(columns, panel_width);
}

// Product p of `count` tiles and the filters.
inline void multiply_by_filters(const Operand* tiles, int64_t stride, int64_t count, const void* packed,
                                WinogradFilters filters, int64_t p, Operand* result, int64_t result_stride,
                                Lookahead* lookahead) {
  const Operand* const plane = static_cast<const Operand*>(packed) + p * filters.plane;
  multiply_panels<Operand>({.rows = count,
                            .columns = filters.columns,
                            .depth = filters.rows / together,
                            .left = tiles,
                            .left_row_stride = stride,
                            .left_depth_stride = together,
                            .right = {plane, panel_width * together, filters.rows * panel_width},
                            .result = {result, result_stride, panel_width},
                            .lookahead = lookahead});
}

// The tiles [begin, end), which must be whole images where there are sums.
inline void forward(const ConvForward& conv, const WinogradPlan& plan, int64_t begin, int64_t end,
                    float* memory) {
  const Scratch scratch(conv.shape, plan, memory);
  const float* input = nullptr;
  for (int64_t first = begin; first < end; first += plan.block) {
    const int64_t count = smaller(plan.block, end - first);
    for (int64_t i = 0; i < count; ++i) {
      const Tile tile(conv.shape, plan, first + i);
      if (tile.first || input == nullptr) input = open_input(conv, tile, scratch.input_image);
      read_inputs(tile, input, conv.zeros, scratch.inputs + i * plan.input_stride, plan.input_plane);
    }
    Lookahead lookahead;
    look_ahead_to(lookahead, plan, conv.input, input_values(conv.shape), first + count,
                  smaller(first + 2 * plan.block, end));
    look_ahead_to(lookahead, plan, conv.output, output_values(conv.shape), first, first + count);
    lookahead.spread_over(register_tiles(count, conv.shape.filters));
    for (int64_t p = 0; p < products; ++p) {
      multiply_by_filters(scratch.inputs + p * plan.input_plane, plan.input_stride, count, conv.filters,
                          plan.filters, p, scratch.outputs + p * plan.output_plane, plan.output_stride,
                          &lookahead);
    }
    for (int64_t i = 0; i < count; ++i) {
      const Tile tile(conv.shape, plan, first + i);
      (conv.shape.pool ? write_outputs<2> : write_outputs<4>)(tile, scratch.outputs + i * plan.output_stride,
                                                              plan.output_plane, conv, scratch.spare);
      if (tile.last && conv.sums != nullptr) sum_output(conv, tile);
    }
  }
}

// Product p of the filters' gradient, which sums over `count` tiles.
inline void multiply_over_tiles(const Scratch& scratch, const WinogradPlan& plan, int64_t count, int64_t p,
                                float* gradient, bool accumulate, Lookahead* lookahead) {
  const Operand* inputs = scratch.inputs + p * plan.input_plane;
  const Operand* outputs = scratch.outputs + p * plan.output_plane;
  const auto [rows, columns, plane] = plan.filters;
#ifdef IMGNET_BF16
  pair_rows(inputs, plan.input_stride, count, rows, scratch.paired_inputs);
  pair_rows(outputs, plan.output_stride, count, columns, scratch.paired_outputs);
  inputs = scratch.paired_inputs;
  outputs = scratch.paired_outputs;
#endif
  multiply_panels<Operand, float>({.rows = rows,
                                   .columns = columns,
                                   .depth = divide_up(count, together),
                                   .left = inputs,
                                   .left_row_stride = together,
                                   .left_depth_stride = plan.input_stride * together,
                                   .right = {outputs, plan.output_stride * together, panel_width * together},
                                   .result = {gradient + p * plane, panel_width, rows * panel_width},
                                   .accumulate = accumulate,
                                   .lookahead = lookahead});
}

// The tiles [begin, end) of whole images. Here the filters are the transposed ones, but their gradient is
// not.
inline void backward(const ConvBackward& conv, const WinogradPlan& plan, int64_t begin, int64_t end,
                     float* memory) {
  const Scratch scratch(conv.shape, plan, memory);
  const float* input = nullptr;
  const float* gradient = nullptr;
  for (int64_t first = begin; first < end; first += plan.block) {
    const int64_t count = smaller(plan.block, end - first);
    for (int64_t i = 0; i < count; ++i) {
      const Tile tile(conv.shape, plan, first + i);
      if (tile.first) {
        input = open_input(conv, tile, scratch.input_image);
        gradient = open_gradient(conv, tile, scratch.output_image);
      }
      read_inputs(tile, input, conv.zeros, scratch.inputs + i * plan.input_stride, plan.input_plane);
      (conv.shape.pool ? read_gradients<2> : read_gradients<4>)(tile, gradient, conv,
                                                                scratch.outputs + i * plan.output_stride,
                                                                plan.output_plane);
    }
    Lookahead lookahead;
    const int64_t next_end = smaller(first + 2 * plan.block, end);
    look_ahead_to(lookahead, plan, conv.input_gradient, input_values(conv.shape), first, first + count);
    look_ahead_to(lookahead, plan, conv.input, input_values(conv.shape), first + count, next_end);
    look_ahead_to(lookahead, plan, conv.output, output_values(conv.shape), first + count, next_end);
    look_ahead_to(lookahead, plan, conv.output_gradient, output_values(conv.shape), first + count, next_end);
    lookahead.spread_over(register_tiles(conv.shape.channels, conv.shape.filters));
    for (int64_t p = 0; p < products; ++p) {
      multiply_over_tiles(scratch, plan, count, p, conv.filter_gradient, first > begin, &lookahead);
      if (conv.input_gradient == nullptr) continue;
      // The inputs have served, so their gradient takes their place in the cache.
      multiply_by_filters(scratch.outputs + p * plan.output_plane, plan.output_stride, count, conv.filters,
                          plan.transposed, p, scratch.inputs + p * plan.input_plane, plan.input_stride,
                          nullptr);
    }
    for (int64_t i = 0; i < count && conv.input_gradient != nullptr; ++i) {
      const Tile tile(conv.shape, plan, first + i);
      float* const image = conv.input_gradient + tile.input_offset();
      if (tile.first) fill_zeros(image, input_values(conv.shape));
      add_to_inputs(tile, scratch.inputs + i * plan.input_stride, plan.input_plane, image, scratch.spare);
      if (tile.last && conv.prologue.scale != nullptr) close_input_gradient(conv, tile);
    }
  }
}

}  // namespace imgnet::simd::IMGNET_ISA::winograd
