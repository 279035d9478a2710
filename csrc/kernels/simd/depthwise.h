#pragma once

#include "kernels/simd/epilogue.h"

// Depthwise convolutions of side 3 or 5 and stride 1 or 2. Filters are kernel x kernel x channels, and
// `spare` is one pixel that may be overwritten.
namespace imgnet::simd::IMGNET_ISA {

// Outputs of one row that are computed together.
inline constexpr int strip = 7;

template <int Kernel, int Stride, typename T>
IMGNET_INLINE auto strip_inputs(const ConvShape& shape, T* batch, int64_t row, int64_t x, T* outside) {
  T* const image = batch + row / shape.output_height * shape.height * shape.width * shape.channels;
  return Window<T, Kernel, (strip - 1) * Stride + Kernel>(image, shape.height, shape.width, shape.channels,
                                                          row % shape.output_height * Stride - shape.padding,
                                                          x * Stride - shape.padding, outside);
}

template <typename T>
IMGNET_INLINE auto strip_outputs(const ConvShape& shape, T* batch, int64_t row, int64_t x, T* outside) {
  return Window<T, 1, strip>(batch + row * shape.output_width * shape.channels, 1, shape.output_width,
                             shape.channels, 0, x, outside);
}

// Calls visit(output, tap) for each output of a strip that reads that input column.
template <int Kernel, int Stride, typename Visit>
IMGNET_INLINE void for_each_reader(int column, const Visit& visit) {
  IMGNET_UNROLL for (int output = 0; output < strip; ++output) {
    const int tap = column - output * Stride;
    if (tap >= 0 && tap < Kernel) visit(output, tap);
  }
}

template <int Kernel, int Stride>
__attribute__((noinline)) void depthwise_row(const ConvForward conv, int64_t row, float* spare) {
  const int64_t channels = conv.shape.channels;
  const auto* const filters = static_cast<const float*>(conv.filters);
  for (int64_t x = 0; x < conv.shape.output_width; x += strip) {
    const auto inputs = strip_inputs<Kernel, Stride>(conv.shape, conv.input, row, x, conv.zeros);
    const auto outputs = strip_outputs(conv.shape, conv.output, row, x, spare);
    for (int64_t c = 0; c < channels; c += lanes) {
      Floats<> sums[strip];
      set_to_zero(sums);
      IMGNET_UNROLL for (int64_t y = 0; y < Kernel; ++y) {
        Floats<> taps[Kernel];
        IMGNET_UNROLL for (int i = 0; i < Kernel; ++i) {
          taps[i] = in_register(load(filters + (y * Kernel + i) * channels + c));
        }
        IMGNET_UNROLL for (int column = 0; column < (strip - 1) * Stride + Kernel; ++column) {
          const Floats<> input = in_register(load(inputs.pixels[y][column] + c));
          for_each_reader<Kernel, Stride>(column, [&](int i, int tap) { sums[i] += input * taps[tap]; });
        }
      }
      apply_epilogue(conv.epilogue, c, sums, [&](int i) {
        return strip_outputs(conv.shape, conv.epilogue.residual, row, x, conv.zeros).pixels[0][i] + c;
      });
      IMGNET_UNROLL for (int i = 0; i < strip; ++i) store(outputs.pixels[0][i] + c, sums[i]);
    }
  }
}

template <int Kernel, int Stride>
__attribute__((noinline)) void depthwise_row_backward(const ConvBackward conv, int64_t row, float* spare) {
  constexpr int span = (strip - 1) * Stride + Kernel;
  const int64_t channels = conv.shape.channels;
  const auto* const filters = static_cast<const float*>(conv.filters);
  for (int64_t x = 0; x < conv.shape.output_width; x += strip) {
    const auto inputs = strip_inputs<Kernel, Stride>(conv.shape, conv.input, row, x, conv.zeros);
    const auto targets = strip_inputs<Kernel, Stride>(conv.shape, conv.input_gradient, row, x, spare);
    const auto outputs = strip_outputs(conv.shape, conv.output_gradient, row, x, conv.zeros);
    for (int64_t c = 0; c < channels; c += lanes) {
      Floats<> gradients[strip];
      IMGNET_UNROLL for (int i = 0; i < strip; ++i) gradients[i] = load(outputs.pixels[0][i] + c);
      for (int64_t y = 0; y < Kernel; ++y) {
        const auto tap_at = [&](int i) { return (y * Kernel + i) * channels + c; };
        Floats<> taps[Kernel];
        IMGNET_UNROLL for (int i = 0; i < Kernel; ++i) taps[i] = load(conv.filter_gradient + tap_at(i));
        IMGNET_UNROLL for (int column = 0; column < span; ++column) {
          const Floats<> input = in_register(load(inputs.pixels[y][column] + c));
          for_each_reader<Kernel, Stride>(column, [&](int i, int tap) { taps[tap] += input * gradients[i]; });
        }
        IMGNET_UNROLL for (int i = 0; i < Kernel; ++i) {
          store(conv.filter_gradient + tap_at(i), taps[i]);
          taps[i] = load(filters + tap_at(i));
        }
        IMGNET_UNROLL for (int column = 0; column < span; ++column) {
          Floats<> sum = load(targets.pixels[y][column] + c);
          for_each_reader<Kernel, Stride>(column, [&](int i, int tap) { sum += taps[tap] * gradients[i]; });
          store(targets.pixels[y][column] + c, sum);
        }
      }
    }
  }
}

template <typename Body>
IMGNET_INLINE void with_depthwise_shape(const ConvShape& shape, const Body& body) {
  with_constant<2>(shape.stride, [&]<int Stride>() {
    shape.kernel == 3 ? body.template operator()<3, Stride>() : body.template operator()<5, Stride>();
  });
}

// The output rows [begin, end), counted through the batch.
inline void depthwise(const ConvForward& conv, int64_t begin, int64_t end, float* spare) {
  with_depthwise_shape(conv.shape, [&]<int Kernel, int Stride>() {
    for (int64_t row = begin; row < end; ++row) depthwise_row<Kernel, Stride>(conv, row, spare);
  });
}

// The images [begin, end). The input's gradient is always computed.
inline void depthwise_backward(const ConvBackward& conv, int64_t begin, int64_t end, float* spare) {
  const ConvShape& shape = conv.shape;
  const int64_t size = shape.height * shape.width * shape.channels;
  fill_zeros(conv.filter_gradient, shape.kernel * shape.kernel * shape.channels);
  with_depthwise_shape(shape, [&]<int Kernel, int Stride>() {
    for (int64_t image = begin; image < end; ++image) {
      fill_zeros(conv.input_gradient + image * size, size);
      for (int64_t y = 0; y < shape.output_height; ++y)
        depthwise_row_backward<Kernel, Stride>(conv, image * shape.output_height + y, spare);
    }
  });
}

}  // namespace imgnet::simd::IMGNET_ISA
