#pragma once

#include "kernels/simd/int16.h"

// Products of bytes, four to a lane. The left ones are unsigned and span their row's range, so a row needs an
// offset besides its scale; the right ones are signed.
namespace imgnet::simd::IMGNET_ISA {

#ifdef __AVX512VNNI__
inline constexpr float largest_signed_byte = 127;
#else
inline constexpr float largest_signed_byte = 64;  // two products are first added in 16 bits
#endif

template <>
inline constexpr bool needs_scales<int8_t> = true;

template <typename T>
inline constexpr bool needs_offsets = per_lane<T> == 4;

template <>
struct SumsOf<int8_t> {
  using Type = Ints;
};

// The low byte of each nearest integer.
IMGNET_INLINE void store(int8_t* target, Floats<> vector) {
  const Ints values = Ints(vector + rounding_offset);
#if defined(__AVX2__) && !defined(__AVX512F__)  // the compiler would take them one by one
  const __m256i gathered = _mm256_shuffle_epi8(__m256i(values), _mm256_set1_epi32(0x0c080400));
  _mm_storeu_si64(
      target, _mm_unpacklo_epi32(_mm256_castsi256_si128(gathered), _mm256_extracti128_si256(gathered, 1)));
#else
  const auto bytes = __builtin_convertvector(values, VectorOf<int8_t, lanes>::Type);
  __builtin_memcpy(target, &bytes, sizeof(bytes));
#endif
}

IMGNET_INLINE Ints multiply_add(Ints sum, const int8_t* left, Floats<> right) {
  int32_t four = 0;
  __builtin_memcpy(&four, left, sizeof(four));
  const Ints fours = Ints{} + four;
#ifdef __AVX512VNNI__
  sum = Ints(_mm512_dpbusd_epi32(__m512i(sum), __m512i(fours), __m512i(right)));
#elif defined(__AVX2__)
  static constexpr Ints ones = Ints{} + 0x10001;
  Ints products;
  asm("vpmaddubsw %3, %2, %1\n\tvpmaddwd %4, %1, %1\n\tvpaddd %1, %0, %0"
      : "+v"(sum), "=&v"(products)
      : "v"(fours), "v"(right), "m"(ones));
#else
  IMGNET_UNROLL for (int bit = 0; bit < 32; bit += 8) sum +=
      (fours >> bit & 0xff) * (Ints(right) << (24 - bit) >> 24);
#endif
  return sum;
}

}  // namespace imgnet::simd::IMGNET_ISA
