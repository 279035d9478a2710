#pragma once

#include <cstdint>

#ifdef __AVX2__
#include <immintrin.h>
#endif

#define IMGNET_INLINE inline __attribute__((always_inline))
#define IMGNET_UNROLL _Pragma("GCC unroll 16")

namespace imgnet::simd::IMGNET_ISA {

inline constexpr int lanes = IMGNET_LANES;

// The compiler's vector types, which map to SSE, AVX or NEON registers.
template <typename T, int Lanes>
struct VectorOf {
  using Type [[gnu::vector_size(Lanes * sizeof(T))]] = T;
};
template <int Lanes = lanes>
using Floats = typename VectorOf<float, Lanes>::Type;
using Ints = VectorOf<int32_t, lanes>::Type;

// Added to a float under 2^22, it leaves the nearest integer in the low bits.
inline constexpr float rounding_offset = 3 << 22;

template <int Lanes = lanes>
IMGNET_INLINE Floats<Lanes> load(const float* source) {
  Floats<Lanes> vector;
  __builtin_memcpy(&vector, source, sizeof(vector));
  return vector;
}

template <typename T, typename Vector>
IMGNET_INLINE void store(T* target, Vector vector) {
  __builtin_memcpy(target, &vector, sizeof(vector));
}

// Whether part of a vector is as quick to load and store as all of it.
inline constexpr bool has_masks = lanes == 16;

// These two touch only the lanes that fit in `room` floats, which is at least one.
template <int Lanes = lanes>
IMGNET_INLINE Floats<Lanes> load_within(const float* source, int64_t room) {
  if (room >= Lanes) return load<Lanes>(source);
#ifdef __AVX512F__
  if constexpr (Lanes == 16) return _mm512_maskz_loadu_ps((1 << room) - 1, source);
#endif
  float values[Lanes];
  for (int lane = 0; lane < Lanes; ++lane) values[lane] = lane < room ? source[lane] : 0;
  return load<Lanes>(values);
}

template <int Lanes = lanes>
IMGNET_INLINE void store_within(float* target, Floats<Lanes> vector, int64_t room) {
  if (room >= Lanes) {
    store(target, vector);
    return;
  }
#ifdef __AVX512F__
  if constexpr (Lanes == 16) return _mm512_mask_storeu_ps(target, (1 << room) - 1, vector);
#endif
  float values[Lanes];
  store(values, vector);
  for (int lane = 0; lane < Lanes; ++lane) {
    if (lane < room) target[lane] = values[lane];
  }
}

// Asks for the cache lines of `count` values; Level 3 is the first cache, and 2 the second.
template <int Level, typename T>
IMGNET_INLINE void prefetch(const T* first, int64_t count) {
  IMGNET_UNROLL for (int64_t i = 0; i < count; i += 64 / sizeof(T)) __builtin_prefetch(first + i, 0, Level);
}

// Stops the compiler from loading a vector again for each of its uses.
IMGNET_INLINE Floats<> in_register(Floats<> vector) {
#ifdef __x86_64__
  asm("" : "+v"(vector));
#endif
  return vector;
}

// Both give their second argument if either is not a number.
IMGNET_INLINE Floats<> larger_of(Floats<> a, Floats<> b) { return a > b ? a : b; }
IMGNET_INLINE Floats<> smaller_of(Floats<> a, Floats<> b) { return a < b ? a : b; }

// An empty initialiser would clear the array in memory, and so keep it out of the registers.
template <typename Vector, int Count>
IMGNET_INLINE void set_to_zero(Vector (&vectors)[Count]) {
  IMGNET_UNROLL for (int i = 0; i < Count; ++i) vectors[i] = Vector{};
}

IMGNET_INLINE void fill_zeros(float* target, int64_t count) {
  __builtin_memset(target, 0, count * sizeof(float));
}

constexpr int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
constexpr int64_t larger(int64_t a, int64_t b) { return a > b ? a : b; }
constexpr int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }

// Calls body.operator()<count>() for 1 <= count <= Max, so that its loops unroll into registers.
template <int Max, typename Body>
IMGNET_INLINE void with_constant(int64_t count, const Body& body) {
  if (count == Max) {
    body.template operator()<Max>();
  } else if constexpr (Max > 1) {
    with_constant<Max - 1>(count, body);
  }
}

}  // namespace imgnet::simd::IMGNET_ISA
