#pragma once

#include "kernels/simd/epilogue.h"

// Passes over the rows [begin, end) of a rows x channels matrix.
namespace imgnet::simd::IMGNET_ISA {

// Calls body.operator()<rows>(offset, channel) for each vector of channels in each group of rows.
template <typename Body>
IMGNET_INLINE void for_each_row_group(int64_t channels, int64_t begin, int64_t end, const Body& body) {
  constexpr int group = 4;
  for (; begin + group <= end; begin += group) {
    for (int64_t c = 0; c < channels; c += lanes) body.template operator()<group>(begin * channels + c, c);
  }
  for (; begin < end; ++begin) {
    for (int64_t c = 0; c < channels; c += lanes) body.template operator()<1>(begin * channels + c, c);
  }
}

// The gradient before the activation, at one place.
IMGNET_INLINE Floats<> inner_gradient(const NormRows& rows, int64_t offset, int64_t c) {
  const Floats<> x = load(rows.input + offset) * load(rows.epilogue.scale + c) + load(rows.epilogue.bias + c);
  return through_activation(rows.epilogue.activation, x, load(rows.gradient + offset));
}

// Sums v and v * (input - centre) into two rows, where v is the inner gradient, or else input - centre.
inline void norm_sums(const NormRows rows, int64_t begin, int64_t end, float* sums) {
  fill_zeros(sums, 2 * rows.channels);
  for_each_row_group(
      rows.channels, begin, end, [&]<int Rows>(int64_t offset, int64_t c) __attribute__((always_inline)) {
        Floats<> first = load(sums + c);
        Floats<> second = load(sums + rows.channels + c);
        IMGNET_UNROLL for (int r = 0; r < Rows; ++r, offset += rows.channels) {
          const Floats<> centred = load(rows.input + offset) - load(rows.centre + c);
          const Floats<> value = rows.gradient != nullptr ? inner_gradient(rows, offset, c) : centred;
          first += value;
          second += value * centred;
        }
        store(sums + c, first);
        store(sums + rows.channels + c, second);
      });
}

inline void norm_forward(const NormRows rows, int64_t begin, int64_t end, float* output) {
  for_each_row_group(
      rows.channels, begin, end, [&]<int Rows>(int64_t offset, int64_t c) __attribute__((always_inline)) {
        Floats<> values[Rows];
        IMGNET_UNROLL for (int r = 0; r < Rows; ++r) values[r] =
            load(rows.input + offset + r * rows.channels);
        apply_epilogue(rows.epilogue, c, values,
                       [&](int r) { return rows.epilogue.residual + offset + r * rows.channels; });
        IMGNET_UNROLL for (int r = 0; r < Rows; ++r) store(output + offset + r * rows.channels, values[r]);
      });
}

// result = scale * (inner gradient - shifts[0] - shifts[1] * (input - centre))
inline void norm_backward(const NormRows rows, const float* shifts, int64_t begin, int64_t end,
                          float* result) {
  for_each_row_group(
      rows.channels, begin, end, [&]<int Rows>(int64_t offset, int64_t c) __attribute__((always_inline)) {
        IMGNET_UNROLL for (int r = 0; r < Rows; ++r, offset += rows.channels) {
          const Floats<> centred = load(rows.input + offset) - load(rows.centre + c);
          const Floats<> shift = load(shifts + c) + load(shifts + rows.channels + c) * centred;
          store(result + offset, load(rows.epilogue.scale + c) * (inner_gradient(rows, offset, c) - shift));
        }
      });
}

}  // namespace imgnet::simd::IMGNET_ISA
