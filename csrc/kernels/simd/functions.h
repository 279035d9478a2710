#pragma once

#include "kernels/simd/vector.h"

// Functions of each lane, to about the precision of a float, and of whole rows.
namespace imgnet::simd::IMGNET_ISA {

// For x up to 0. Results stop at 2^-80, short of the subnormal numbers, which are slow.
IMGNET_INLINE Floats<> two_to_the(Floats<> x) {
  x = larger_of(Floats<>{} - 80, x);
  const Floats<> shifted = x + rounding_offset;
  const Floats<> rest = x - (shifted - rounding_offset);
  // Taylor's series, for a rest within a half.
  Floats<> power = rest * 1.5403530e-4F + 1.3333558e-3F;
  power = power * rest + 9.6181291e-3F;
  power = power * rest + 5.5504109e-2F;
  power = power * rest + 0.24022651F;
  power = power * rest + 0.69314718F;
  return (power * rest + 1) * Floats<>((Ints(shifted) + 127) << 23);
}

inline constexpr float log2_of_e = 1.44269504F;  // NOLINT(modernize-use-std-numbers): no shared headers here

// With the normal distribution's tail from Abramowitz and Stegun, 26.2.17.
IMGNET_INLINE Floats<> gelu(Floats<> x) {
  const Floats<> size = larger_of(-x, x);
  const Floats<> t = 1 / (size * 0.2316419F + 1);
  constexpr float density = 0.39894228F;
  Floats<> tail = t * (density * 1.330274429F) - density * 1.821255978F;
  tail = tail * t + density * 1.781477937F;
  tail = tail * t - density * 0.356563782F;
  tail = tail * t + density * 0.319381530F;
  return larger_of(Floats<>{}, x) - size * t * tail * two_to_the(x * x * (-log2_of_e / 2));
}

// Joins the lanes by halves, since each step waits for the last.
template <int Lanes = lanes, typename Join>
IMGNET_INLINE float join_lanes(Floats<Lanes> vector, const Join& join) {
  if constexpr (Lanes == 2) {
    return join(vector[0], vector[1]);
  } else {
    Floats<Lanes / 2> halves[2];
    __builtin_memcpy(halves, &vector, sizeof(halves));
    return join_lanes<Lanes / 2>(join(halves[0], halves[1]), join);
  }
}

// Joins term(i) for each vector of a row, in four chains, since one would wait for each step.
template <typename Term, typename Join>
IMGNET_INLINE float reduce_row(int64_t count, Floats<> start, const Term& term, const Join& join) {
  Floats<> chains[4] = {start, start, start, start};
  int64_t i = 0;
  for (; i + 4 * int64_t{lanes} <= count; i += 4 * int64_t{lanes}) {
    IMGNET_UNROLL for (int64_t c = 0; c < 4; ++c) chains[c] = join(chains[c], term(i + c * lanes));
  }
  for (; i < count; i += lanes) chains[0] = join(chains[0], term(i));
  return join_lanes(join(join(chains[0], chains[1]), join(chains[2], chains[3])), join);
}

template <typename Term>
IMGNET_INLINE float sum_over_row(int64_t count, const Term& term) {
  return reduce_row(count, Floats<>{}, term, [](auto a, auto b) { return a + b; });
}

template <typename Term>
IMGNET_INLINE float largest_in_row(int64_t count, Floats<> least, const Term& term) {
  return reduce_row(count, least, term, [](auto a, auto b) { return a > b ? a : b; });
}

}  // namespace imgnet::simd::IMGNET_ISA
