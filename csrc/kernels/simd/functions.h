#pragma once

#include "kernels/simd/vector.h"

// Functions of each lane, to about the precision of a float.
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

IMGNET_INLINE float sum_of_lanes(Floats<> vector) {
  float sum = 0;
  IMGNET_UNROLL for (int lane = 0; lane < lanes; ++lane) sum += vector[lane];
  return sum;
}

IMGNET_INLINE float largest_lane(Floats<> vector) {
  float largest = vector[0];
  IMGNET_UNROLL for (int lane = 1; lane < lanes; ++lane) largest =
      vector[lane] > largest ? vector[lane] : largest;
  return largest;
}

}  // namespace imgnet::simd::IMGNET_ISA
