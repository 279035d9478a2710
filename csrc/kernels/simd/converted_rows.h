#pragma once

#include "kernels/simd/functions.h"
#include "kernels/simd/panel_product.h"

// What precedes a product is done to each row as it becomes the operand type, while it is in the first cache.
namespace imgnet::simd::IMGNET_ISA {

// Writes whole vectors, and returns the factor that they still lack.
template <typename T>
IMGNET_INLINE float apply_prologue(const DenseRows& rows, const float* row, T* values) {
  const int64_t depth = rows.depth;
  const auto at = [=](int64_t i) { return load(row + i); };
  if (rows.prologue == RowPrologue::layer_norm) {
    const float mean = sum_over_row(depth, at) / static_cast<float>(depth);
    const float squares = sum_over_row(depth, [&](int64_t i) { return (at(i) - mean) * (at(i) - mean); });
    const float factor = 1 / __builtin_sqrtf(squares / static_cast<float>(depth) + layer_norm_epsilon);
    for (int64_t i = 0; i < depth; i += lanes)
      store(values + i, (at(i) - mean) * factor * load(rows.gain + i) + load(rows.shift + i));
  } else if (rows.prologue == RowPrologue::softmax) {
    const float top = largest_in_row(depth, at(0), at);
    return 1 / sum_over_row(depth, [&](int64_t i) {
             const Floats<> share = two_to_the((at(i) - top) * log2_of_e);
             store(values + i, share);
             return share;
           });
  } else if (rows.prologue == RowPrologue::gelu) {
    _Pragma("GCC unroll 2") for (int64_t i = 0; i < depth; i += lanes) store(values + i, gelu(at(i)));
  } else if (rows.prologue == RowPrologue::gate) {
    for (int64_t i = 0; i < depth; i += lanes) store(values + i, at(i) * load(rows.gain + i));
  } else {
    int64_t i = 0;
    for (; i + lanes <= depth; i += lanes) store(values + i, at(i));
    if (i < depth) store(values + i, load_within(row + i, depth - i));
  }
  return 1;
}

// In floats. An int8 panel ends with its columns' sums.
template <typename T>
int64_t panel_size(int64_t depth) {
  return (divide_up(depth, lanes) * lanes / per_lane<T> + (needs_offsets<T> ? 1 : 0)) * panel_width;
}

template <typename T>
IMGNET_INLINE Panels<const T> dense_panels(const float* panels, int64_t depth) {
  return {reinterpret_cast<const T*>(panels), panel_width * per_lane<T>, panel_size<T>(depth) * per_lane<T>};
}

enum class Side : uint8_t { left, right };

// Where a call keeps its converted rows, within the scratch.
template <typename T, Side Factor = Side::left>
struct ConvertedRows {
  __attribute__((noinline)) ConvertedRows(const DenseRows rows, float* scratch)
      : depth(divide_up(rows.depth, lanes) * lanes),
        stride(depth + lanes * per_lane<T>),  // rows a power of two apart would share their cache sets
        operands(reinterpret_cast<T*>(scratch + depth)),
        factors(scratch + depth + rows.count * stride / per_lane<T>),
        offsets(factors + rows.count) {
    for (int64_t r = 0; r < rows.count; ++r) {
      const float* const row = rows.first + r * rows.stride;
      if constexpr (needs_scales<T>) {
        const bool ready = rows.prologue == RowPrologue::none && rows.depth == depth;
        const float factor = ready ? 1 : apply_prologue(rows, row, scratch);
        quantize(ready ? row : scratch, factor, r);
      } else {
        factors[r] = apply_prologue(rows, row, operands + r * stride);
      }
    }
    if (needs_scales<T> || rows.prologue == RowPrologue::softmax) scales = {factors, offsets};
  }

  IMGNET_INLINE void quantize(const float* values, float factor, int64_t r) const {
    const int64_t count = depth;
    const auto at = [=](int64_t i) { return load(values + i); };
    float low = 0;
    float step = 0;
    if constexpr (!needs_offsets<T>) {
      step = __builtin_sqrtf(sum_over_row(count, [&](int64_t i) { return at(i) * at(i); })) / int16_length;
    } else {
      const float high = largest_in_row(count, Floats<>{}, at);
      const float least = -largest_in_row(count, Floats<>{}, [&](int64_t i) { return -at(i); });
      low = Factor == Side::left ? least : 0;
      step =
          Factor == Side::left ? (high - low) / 255 : (high > -least ? high : -least) / largest_signed_byte;
    }
    step += 1e-22F;
    const float steps = 1 / step;
    T* const target = operands + r * stride;
    for (int64_t i = 0; i < count; i += lanes) store(target + i, (at(i) - low) * steps);
    factors[r] = factor * step;
    offsets[r] = factor * low;
  }

  int64_t depth, stride;
  T* operands;
  float *factors, *offsets;
  RowScales scales = {};
};

}  // namespace imgnet::simd::IMGNET_ISA
