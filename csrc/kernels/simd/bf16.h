#pragma once

#include "kernels/simd/vector.h"

// What matrix products multiply. One instruction takes a float from each side, or two bf16 values that follow
// each other along the sum; it adds in fp32 either way.
namespace imgnet::simd::IMGNET_ISA {

// How many values the four bytes of a lane hold.
template <typename T>
inline constexpr int64_t per_lane = 4 / sizeof(T);

// What products of that type are added up in.
template <typename T>
struct SumsOf {
  using Type = Floats<>;
};
IMGNET_INLINE Floats<> to_floats(Floats<> sums) { return sums; }

IMGNET_INLINE Floats<> multiply_add(Floats<> sum, const float* left, Floats<> right) {
  return sum + *left * right;
}

// Stores a vector as row `row` of the rows that share lanes, which must be stored in order.
IMGNET_INLINE void store_in_lanes(float* target, Floats<> vector, int64_t /*row*/) { store(target, vector); }

#ifdef IMGNET_BF16

enum class Bf16 : uint16_t {};
using Operand = Bf16;

IMGNET_INLINE Ints widen(__m256i values) { return Ints(_mm512_maskz_cvtepu16_epi32(0xffff, values)); }
IMGNET_INLINE Ints load_bits(const Bf16* source) { return widen(_mm256_loadu_epi16(source)); }

IMGNET_INLINE Floats<> load(const Bf16* source) { return Floats<>(load_bits(source) << 16); }

IMGNET_INLINE void store(Bf16* target, Floats<> vector) {
  _mm256_storeu_epi16(target, __m256i(_mm512_cvtneps_pbh(vector)));
}

IMGNET_INLINE Floats<> multiply_add(Floats<> sum, const Bf16* left, Floats<> right) {
  int32_t pair = 0;
  __builtin_memcpy(&pair, left, sizeof(pair));
  return _mm512_dpbf16_ps(sum, __m512bh(_mm512_set1_epi32(pair)), __m512bh(right));
}

IMGNET_INLINE void store_in_lanes(Bf16* target, Floats<> vector, int64_t row) {
  const Ints values = widen(__m256i(_mm512_cvtneps_pbh(vector)));
  store(target, row == 0 ? values : Ints(_mm512_loadu_epi32(target)) | values << 16);
}

// Copies a matrix so that each two rows share lanes; a last row alone is paired with zeros.
__attribute__((noinline)) inline void pair_rows(const Bf16* source, int64_t stride, int64_t rows,
                                                int64_t columns, Bf16* target) {
  for (int64_t row = 0; row < rows; row += 2, source += 2 * stride, target += 2 * stride) {
    for (int64_t c = 0; c < columns; c += lanes) {
      const Ints second = row + 1 < rows ? load_bits(source + stride + c) << 16 : Ints{};
      store(target + 2 * c, load_bits(source + c) | second);
    }
  }
}

#else

using Operand = float;

#endif

}  // namespace imgnet::simd::IMGNET_ISA
