#pragma once

#include "kernels/simd/layers.h"
#include "kernels/simd/vector.h"

namespace imgnet::simd::IMGNET_ISA {

IMGNET_INLINE Floats<> relu(Floats<> x) { return larger_of(Floats<>{}, x); }

IMGNET_INLINE Floats<> hardswish(Floats<> x) {
  const Floats<> gate = x * (1.F / 6) + 0.5F;
  return x * smaller_of(larger_of(gate, Floats<>{}), Floats<>{} + 1);
}

IMGNET_INLINE Floats<> through_activation(Activation activation, Floats<> x, Floats<> gradient) {
  if (activation == Activation::none) return gradient;
  if (activation == Activation::relu) return x > 0 ? gradient : Floats<>{};
  const Floats<> inner = x < 3 ? gradient * (x * (1.F / 3) + 0.5F) : gradient;
  return x > -3 ? inner : Floats<>{};
}

template <int Count>
IMGNET_INLINE void activate(Activation activation, Floats<> (&values)[Count]) {
  if (activation == Activation::relu) {
    IMGNET_UNROLL for (int i = 0; i < Count; ++i) values[i] = relu(values[i]);
  } else if (activation == Activation::hardswish) {
    IMGNET_UNROLL for (int i = 0; i < Count; ++i) values[i] = hardswish(values[i]);
  }
}

// Applies it to vectors of the same `room` channels. residual_at(i) is where the residual of values[i]
// begins.
template <int Count, typename Residual>
IMGNET_INLINE void apply_epilogue(const Epilogue& epilogue, int64_t channel, Floats<> (&values)[Count],
                                  const Residual& residual_at, int64_t room = lanes) {
  const Floats<> bias = epilogue.bias != nullptr ? load_within(epilogue.bias + channel, room) : Floats<>{};
  if (epilogue.scale != nullptr) {
    const Floats<> scale = load_within(epilogue.scale + channel, room);
    IMGNET_UNROLL for (int i = 0; i < Count; ++i) values[i] = values[i] * scale + bias;
  } else if (epilogue.bias != nullptr) {
    IMGNET_UNROLL for (int i = 0; i < Count; ++i) values[i] += bias;
  }
  if (epilogue.residual != nullptr) {
    IMGNET_UNROLL for (int i = 0; i < Count; ++i) values[i] += load_within(residual_at(i), room);
  }
  activate(epilogue.activation, values);
}

// Where each pixel of a window begins. Those past the image's edge point to `outside`, which spares the
// loop over channels any test.
template <typename T, int Rows, int Columns>
struct Window {
  IMGNET_INLINE Window(T* image, int64_t height, int64_t width, int64_t channels, int64_t top, int64_t left,
                       T* outside) {
    IMGNET_UNROLL for (int y = 0; y < Rows; ++y) {
      const uint64_t columns = static_cast<uint64_t>(top + y) < static_cast<uint64_t>(height) ? width : 0;
      IMGNET_UNROLL for (int x = 0; x < Columns; ++x) {
        const int64_t offset = ((top + y) * width + left + x) * channels;
        pixels[y][x] = static_cast<uint64_t>(left + x) < columns ? image + offset : outside;
      }
    }
  }

  T* pixels[Rows][Columns];
};

}  // namespace imgnet::simd::IMGNET_ISA
