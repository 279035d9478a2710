#pragma once

#include "kernels/simd/batch_norm.h"
#include "kernels/simd/winograd_tiles.h"

// The work that a convolution does for the BatchNorms beside it, on a tile's image while that is in the
// cache.
namespace imgnet::simd::IMGNET_ISA::winograd {

// The image as the tiles are to read it, which may be in `room`.
template <typename Conv>
const float* open_input(const Conv& conv, const Tile& tile, float* room) {
  const float* const image = conv.input + tile.input_offset();
  if (conv.prologue.scale == nullptr) return image;
  norm_forward({conv.shape.channels, image, nullptr, conv.prologue, nullptr}, 0, tile.input_pixels(), room);
  return room;
}

// Takes the finished gradient of an image back through the prologue.
inline void close_input_gradient(const ConvBackward& conv, const Tile& tile) {
  const int64_t channels = conv.shape.channels;
  float* const gradient = conv.input_gradient + tile.input_offset();
  const float* const input = conv.input + tile.input_offset();
  float* const sums = conv.prologue_sums + 2 * tile.image * channels;
  const NormRows rows{channels, input, nullptr, conv.prologue, gradient};
  fill_zeros(sums, 2 * channels);
  for_each_row_group(channels, 0, tile.input_pixels(),
                     [&]<int Rows>(int64_t offset, int64_t c) __attribute__((always_inline)) {
                       Floats<> of_bias = load(sums + c), of_scale = load(sums + channels + c);
                       IMGNET_UNROLL for (int r = 0; r < Rows; ++r, offset += channels) {
                         const Floats<> inner = inner_gradient(rows, offset, c);
                         of_bias += inner;
                         of_scale += inner * load(input + offset);
                         store(gradient + offset, inner * load(rows.epilogue.scale + c));
                       }
                       store(sums + c, of_bias);
                       store(sums + channels + c, of_scale);
                     });
}

// The gradient of an output image, with what reaches it through its sums.
inline const float* open_gradient(const ConvBackward conv, const Tile& tile, float* room) {
  const float* const gradient = conv.output_gradient + tile.output_offset();
  if (conv.sum_gradients == nullptr) return gradient;
  const float* const output = conv.output + tile.output_offset();
  const int64_t filters = conv.shape.filters;

  for_each_row_group(filters, 0, tile.output_pixels(),
                     [&]<int Rows>(int64_t offset, int64_t c) __attribute__((always_inline)) {
                       const Floats<> base = load(conv.sum_gradients + c),
                                      slope = 2 * load(conv.sum_gradients + filters + c);
                       IMGNET_UNROLL for (int r = 0; r < Rows; ++r, offset += filters) store(
                           room + offset, load(gradient + offset) + base + slope * load(output + offset));
                     });
  return room;
}

inline void sum_output(const ConvForward& conv, const Tile& tile) {
  norm_sums({conv.shape.filters, conv.output + tile.output_offset(), conv.zeros, {}, nullptr}, 0,
            tile.output_pixels(), conv.sums + 2 * tile.image * conv.shape.filters);
}

}  // namespace imgnet::simd::IMGNET_ISA::winograd
