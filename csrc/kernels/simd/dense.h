#pragma once

#include "kernels/simd/converted_rows.h"
#include "kernels/simd/inverted_residual.h"
#include "kernels/simd/tile.h"

// Products of rows and packed panels, over any type of operand.
namespace imgnet::simd::IMGNET_ISA {

// Makes one panel of the right factor, whose columns are those rows, and gives their scales.
template <typename T>
void pack_dense_panel(const DenseRows& rows, float* panel, float* scales, float* scratch) {
  const ConvertedRows<T, Side::right> converted(rows, scratch);
  const int64_t steps = divide_up(rows.depth, per_lane<T>);
  if (rows.count < panel_width) fill_zeros(panel, steps * panel_width);
  transpose(reinterpret_cast<const float*>(converted.operands), converted.stride / per_lane<T>, rows.count,
            steps, panel, panel_width);
  for (int64_t r = 0; r < panel_width; ++r) {
    scales[r] = r < rows.count ? converted.factors[r] : 0;
    if constexpr (needs_offsets<T>) {
      int32_t sum = 0;
      for (int64_t i = 0; r < rows.count && i < rows.depth; ++i)
        sum += converted.operands[r * converted.stride + i];
      panel[steps * panel_width + r] = static_cast<float>(sum);
    }
  }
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
         .row_scales = {product.left.scales + first}});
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
  const DenseRows& rows = product.left;
  PanelProduct<T, float> whole{.rows = rows.count,
                               .columns = product.columns,
                               .depth = divide_up(rows.depth, per_lane<T>),
                               .left = reinterpret_cast<const T*>(rows.first),
                               .left_row_stride = rows.stride,
                               .left_depth_stride = per_lane<T>,
                               .right = dense_panels<T>(product.panels, rows.depth),
                               .result = {product.result, product.result_stride, panel_width},
                               .epilogue = product.epilogue};
  if (per_lane<T> > 1 || rows.prologue != RowPrologue::none) {
    const ConvertedRows<T> left(rows, scratch);
    whole.left = left.operands;
    whole.left_row_stride = left.stride;
    whole.row_scales = left.scales;
  }
  multiply_panels(whole);
}

template <typename T>
constexpr DenseKernels dense_kernels() noexcept {
  DenseKernels kernels{lanes,         panel_width,         per_lane<T>,       needs_scales<T>,
                       panel_size<T>, pack_dense_panel<T>, multiply_dense<T>, expand_and_filter<T>};
  if constexpr (!needs_offsets<T>) {
    kernels.pack_columns = pack_dense_columns<T>;
    kernels.multiply_transposed = multiply_transposed<T>;
    kernels.softmax_backward = softmax_backward;
  }
  return kernels;
}

}  // namespace imgnet::simd::IMGNET_ISA
