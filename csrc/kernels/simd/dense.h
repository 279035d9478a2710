#pragma once

#include "kernels/simd/functions.h"
#include "kernels/simd/int16.h"
#include "kernels/simd/panel_product.h"
#include "kernels/simd/tile.h"

// Products of a transformer's rows, over any type of operand. What precedes a product is done to each row as
// it is converted, while it is in the first cache.
namespace imgnet::simd::IMGNET_ISA {

// Joins term(i) for each vector of a row, in four chains, since one would wait for each step.
template <typename Term, typename Join>
IMGNET_INLINE Floats<> reduce_row(int64_t count, Floats<> start, const Term& term, const Join& join) {
  Floats<> chains[4] = {start, start, start, start};
  int64_t i = 0;
  for (; i + 4 * int64_t{lanes} <= count; i += 4 * int64_t{lanes}) {
    IMGNET_UNROLL for (int64_t c = 0; c < 4; ++c) chains[c] = join(chains[c], term(i + c * lanes));
  }
  for (; i < count; i += lanes) chains[0] = join(chains[0], term(i));
  return join(join(chains[0], chains[1]), join(chains[2], chains[3]));
}

template <typename Term>
IMGNET_INLINE float sum_over_row(int64_t count, const Term& term) {
  return sum_of_lanes(reduce_row(count, Floats<>{}, term, [](Floats<> a, Floats<> b) { return a + b; }));
}

// Writes whole vectors, and returns the factor that they still lack.
inline float apply_prologue(const DenseRows& rows, const float* row, float* values) {
  const int64_t depth = rows.depth;
  const auto at = [=](int64_t i) { return load(row + i); };
  if (rows.prologue == RowPrologue::layer_norm) {
    const float mean = sum_over_row(depth, at) / static_cast<float>(depth);
    const float squares = sum_over_row(depth, [&](int64_t i) { return (at(i) - mean) * (at(i) - mean); });
    const float factor = 1 / __builtin_sqrtf(squares / static_cast<float>(depth) + layer_norm_epsilon);
    for (int64_t i = 0; i < depth; i += lanes)
      store(values + i, (at(i) - mean) * factor * load(rows.gain + i) + load(rows.shift + i));
  } else if (rows.prologue == RowPrologue::softmax) {
    const float top =
        largest_lane(reduce_row(depth, at(0), at, [](Floats<> a, Floats<> b) { return larger_of(a, b); }));
    return 1 / sum_over_row(depth, [&](int64_t i) {
             const Floats<> share = two_to_the((at(i) - top) * log2_of_e);
             store(values + i, share);
             return share;
           });
  } else if (rows.prologue == RowPrologue::gelu) {
    _Pragma("GCC unroll 2") for (int64_t i = 0; i < depth; i += lanes) store(values + i, gelu(at(i)));
  } else {
    for (int64_t i = 0; i < depth; i += lanes) store(values + i, load_within(row + i, depth - i));
  }
  return 1;
}

// Where a call keeps its converted rows, within the scratch.
template <typename T>
struct ConvertedRows {
  ConvertedRows(const DenseRows& rows, float* scratch)
      : depth(divide_up(rows.depth, lanes) * lanes),
        stride(depth + lanes * per_lane<T>),  // rows a power of two apart would share their cache sets
        operands(reinterpret_cast<T*>(scratch + depth)),
        scales(scratch + depth + rows.count * stride / per_lane<T>) {
    for (int64_t r = 0; r < rows.count; ++r) {
      scales[r] = apply_prologue(rows, rows.first + r * rows.stride, scratch);
      float factor = 1;
      if constexpr (needs_scales<T>) {
        const auto square = [=](int64_t i) { return load(scratch + i) * load(scratch + i); };
        factor = int16_length / __builtin_sqrtf(sum_over_row(depth, square) + 1e-34F);
        scales[r] /= factor;
      }
      T* const target = operands + r * stride;
      for (int64_t i = 0; i < depth; i += lanes) store(target + i, load(scratch + i) * factor);
    }
  }

  int64_t depth, stride;
  T* operands;
  float* scales;
};

// Makes one panel of the right factor, whose columns are those rows, and gives their scales.
template <typename T>
void pack_dense_panel(const DenseRows& rows, float* panel, float* scales, float* scratch) {
  const ConvertedRows<T> converted(rows, scratch);
  const int64_t depth = converted.depth / per_lane<T>;
  if (rows.count < panel_width) fill_zeros(panel, depth * panel_width);
  transpose(reinterpret_cast<const float*>(converted.operands), converted.stride / per_lane<T>, rows.count,
            depth, panel, panel_width);
  for (int64_t r = 0; r < panel_width; ++r) scales[r] = r < rows.count ? converted.scales[r] : 0;
}

// Makes all the panels of a matrix, as it lies, and gives its columns' scales. Of the prologues it takes GELU
// alone.
template <typename T>
void pack_dense_columns(const DenseRows& rows, float* panels, float* scales) {
  const int64_t depth = divide_up(rows.count, lanes) * lanes / per_lane<T>;
  const int64_t columns = divide_up(rows.depth, lanes) * lanes;
  const auto value = [rows](int64_t row, int64_t c) __attribute__((always_inline)) {
    if (row >= rows.count) return Floats<>{};
    const Floats<> x = load_within(rows.first + row * rows.stride + c, rows.depth - c);
    return rows.prologue == RowPrologue::gelu ? gelu(x) : x;
  };
  for (int64_t c = 0; c < columns; ++c) scales[c] = needs_scales<T> ? 1e-34F : 1;
  if constexpr (needs_scales<T>) {
    for (int64_t row = 0; row < rows.count; ++row) {
      for (int64_t c = 0; c < columns; c += lanes)
        store(scales + c, load(scales + c) + value(row, c) * value(row, c));
    }
    for (int64_t c = 0; c < columns; ++c) scales[c] = int16_length / __builtin_sqrtf(scales[c]);
  }
  for (int64_t k = 0; k < depth; ++k) {
    for (int64_t c = 0; c < columns; c += lanes) {
      auto* const target =
          reinterpret_cast<T*>(panels + (c / panel_width * depth + k) * panel_width + c % panel_width);
      IMGNET_UNROLL for (int64_t i = 0; i < per_lane<T>; ++i)
          store_in_lanes(target, value(k * per_lane<T> + i, c) * load(scales + c), i);
    }
  }
  for (int64_t c = 0; needs_scales<T> && c < columns; ++c) scales[c] = 1 / scales[c];
}

// A panel serves as a left factor too, read across.
template <typename T>
void multiply_transposed(const TransposedProduct& product) {
  const int64_t depth = divide_up(product.depth, lanes) * lanes;
  for (int64_t first = 0; first < product.left.columns; first += panel_width) {
    float* const result = product.result + first * product.result_stride;
    multiply_panels<T, float>(
        {.rows = smaller(panel_width, product.left.columns - first),
         .columns = product.right.columns,
         .depth = depth / per_lane<T>,
         .left = reinterpret_cast<const T*>(product.left.panels) + first * depth,
         .left_row_stride = per_lane<T>,
         .left_depth_stride = panel_width * per_lane<T>,
         .right = {reinterpret_cast<const T*>(product.right.panels), panel_width * per_lane<T>,
                   depth * panel_width},
         .result = {result, product.result_stride, panel_width},
         .epilogue = {product.right.scales, nullptr, product.accumulate ? result : nullptr},
         .row_scales = product.left.scales + first});
  }
}

// Turns a row of scores into its softmax, and the gradients of that into `factor` times those of the scores.
inline void softmax_backward(float* scores, float* gradients, int64_t count, float factor) {
  const float share = apply_prologue({scores, 1, count, count, RowPrologue::softmax}, scores, scores);
  const float mean =
      share * sum_over_row(count, [=](int64_t i) { return load(scores + i) * load(gradients + i); });
  for (int64_t i = 0; i < count; i += lanes) {
    store(scores + i, load(scores + i) * share);
    store(gradients + i, load(scores + i) * ((load(gradients + i) - mean) * factor));
  }
}

template <typename T>
void multiply_dense(const DenseProduct& product, float* scratch) {
  const ConvertedRows<T> left(product.left, scratch);
  multiply_panels<T, float>({.rows = product.left.count,
                             .columns = product.columns,
                             .depth = left.depth / per_lane<T>,
                             .left = left.operands,
                             .left_row_stride = left.stride,
                             .left_depth_stride = per_lane<T>,
                             .right = {reinterpret_cast<const T*>(product.panels), panel_width * per_lane<T>,
                                       left.depth * panel_width},
                             .result = {product.result, product.result_stride, panel_width},
                             .epilogue = product.epilogue,
                             .row_scales = left.scales});
}

template <typename T>
inline constexpr DenseKernels dense_kernels{lanes,
                                            panel_width,
                                            per_lane<T>,
                                            pack_dense_panel<T>,
                                            pack_dense_columns<T>,
                                            multiply_dense<T>,
                                            multiply_transposed<T>,
                                            softmax_backward};

}  // namespace imgnet::simd::IMGNET_ISA
