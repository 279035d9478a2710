#pragma once

#include "kernels/simd/bf16.h"

// Products of 16-bit integers, which take two multiplications a lane as bf16 does, on more CPUs, and round
// far less.
namespace imgnet::simd::IMGNET_ISA {

// Rows and columns are scaled to this length. Then, by Cauchy and Schwarz, no value passes 16 bits and no sum
// passes 32, and a typical value keeps 10 or 11 bits, to bf16's 8.
inline constexpr float int16_length = 32000;

template <typename T>
inline constexpr bool needs_scales = false;
template <>
inline constexpr bool needs_scales<int16_t> = true;

template <>
struct SumsOf<int16_t> {
  using Type = Ints;
};

IMGNET_INLINE Floats<> to_floats(Ints sums) { return __builtin_convertvector(sums, Floats<>); }

IMGNET_INLINE void store(int16_t* target, Floats<> vector) {
  const auto rounded =
      __builtin_convertvector(Ints(vector + rounding_offset), VectorOf<int16_t, lanes>::Type);
  __builtin_memcpy(target, &rounded, sizeof(rounded));
}

IMGNET_INLINE void store_in_lanes(int16_t* target, Floats<> vector, int64_t row) {
  const Ints values = Ints(vector + rounding_offset) & 0xffff;
  store(target, row == 0 ? values : Ints(load(reinterpret_cast<const float*>(target))) | values << 16);
}

IMGNET_INLINE Ints multiply_add(Ints sum, const int16_t* left, Floats<> right) {
  int32_t pair = 0;
  __builtin_memcpy(&pair, left, sizeof(pair));
  const Ints pairs = Ints{} + pair;
#ifdef __AVX512VNNI__
  return Ints(_mm512_dpwssd_epi32(__m512i(sum), __m512i(pairs), __m512i(right)));
#elif defined(__AVX2__)
  // The compiler would put the additions off, and so run out of registers.
  Ints products;
  asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0" : "+v"(sum), "=&v"(products) : "v"(pairs), "v"(right));
  return sum;
#else
  return sum + (pairs << 16 >> 16) * (Ints(right) << 16 >> 16) + (pairs >> 16) * (Ints(right) >> 16);
#endif
}

}  // namespace imgnet::simd::IMGNET_ISA
