#pragma once

#include "kernels/simd/vector.h"

// Winograd's F(4, 3) (Lavin and Gray, 2016) along one axis, and each step's transpose for the way back.
// The points are 0, +-2/3, +-3/2 and infinity, which round less than the usual 0, +-1 and +-2.
namespace imgnet::simd::IMGNET_ISA::winograd {

inline constexpr float a = 2.F / 3, a2 = 4.F / 9, a3 = 8.F / 27;
inline constexpr float b = 3.F / 2, b2 = 9.F / 4, b3 = 27.F / 8;
// Lagrange's denominators; that of 0 is 1.
inline constexpr float over_a = 1 / (2 * a2 * (a2 - b2)), over_b = 1 / (2 * b2 * (b2 - a2));

template <int Size>
struct Line {
  IMGNET_INLINE Floats<> operator[](int i) const { return values[i]; }
  Floats<> values[Size];
};

IMGNET_INLINE Line<6> from_inputs(const Line<6>& x) {
  const Floats<> even_a = x[4] - b2 * x[2], odd_a = x[3] - b2 * x[1];
  const Floats<> even_b = x[4] - a2 * x[2], odd_b = x[3] - a2 * x[1];
  return {{x[0] + even_a - a2 * x[2], even_a + a * odd_a, even_a - a * odd_a, even_b + b * odd_b,
           even_b - b * odd_b, x[1] + x[5] - (a2 + b2) * x[3]}};
}

IMGNET_INLINE Line<6> to_inputs(const Line<6>& x) {
  const Floats<> even_a = x[1] + x[2], odd_a = a * (x[1] - x[2]);
  const Floats<> even_b = x[3] + x[4], odd_b = b * (x[3] - x[4]);
  return {{x[0], x[5] - b2 * odd_a - a2 * odd_b, -(a2 + b2) * x[0] - b2 * even_a - a2 * even_b,
           odd_a + odd_b - (a2 + b2) * x[5], x[0] + even_a + even_b, x[5]}};
}

IMGNET_INLINE Line<4> to_outputs(const Line<6>& x) {
  const Floats<> even_a = x[1] + x[2], odd_a = x[1] - x[2];
  const Floats<> even_b = x[3] + x[4], odd_b = x[3] - x[4];
  return {{x[0] + even_a + even_b, a * odd_a + b * odd_b, a2 * even_a + b2 * even_b,
           x[5] + a3 * odd_a + b3 * odd_b}};
}

IMGNET_INLINE Line<6> from_outputs(const Line<4>& x) {
  const Floats<> even_a = x[0] + a2 * x[2], odd_a = x[1] + a2 * x[3];
  const Floats<> even_b = x[0] + b2 * x[2], odd_b = x[1] + b2 * x[3];
  return {{x[0], even_a + a * odd_a, even_a - a * odd_a, even_b + b * odd_b, even_b - b * odd_b, x[3]}};
}

IMGNET_INLINE Line<6> from_taps(const Line<3>& x) {
  const Floats<> even_a = over_a * (x[0] + a2 * x[2]), odd_a = over_a * a * x[1];
  const Floats<> even_b = over_b * (x[0] + b2 * x[2]), odd_b = over_b * b * x[1];
  return {{x[0], even_a + odd_a, even_a - odd_a, even_b + odd_b, even_b - odd_b, x[2]}};
}

IMGNET_INLINE Line<3> to_taps(const Line<6>& x) {
  const Floats<> even_a = over_a * (x[1] + x[2]), even_b = over_b * (x[3] + x[4]);
  return {{x[0] + even_a + even_b, over_a * a * (x[1] - x[2]) + over_b * b * (x[3] - x[4]),
           x[5] + a2 * even_a + b2 * even_b}};
}

// Applies a step down the columns of read(y, x), then along the rows, and calls write(y, row).
template <int In, int Out, Line<Out> (*Step)(const Line<In>&), typename Read, typename Write>
IMGNET_INLINE void transform(const Read& read, const Write& write) {
  Line<In> rows[Out];
  IMGNET_UNROLL for (int x = 0; x < In; ++x) {
    Line<In> column;
    IMGNET_UNROLL for (int y = 0; y < In; ++y) column.values[y] = read(y, x);
    const Line<Out> result = Step(column);
    IMGNET_UNROLL for (int y = 0; y < Out; ++y) rows[y].values[x] = result[y];
  }
  IMGNET_UNROLL for (int y = 0; y < Out; ++y) write(y, Step(rows[y]));
}

}  // namespace imgnet::simd::IMGNET_ISA::winograd
