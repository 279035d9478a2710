#pragma once

#include "kernels/simd/table.h"
#include "kernels/simd/vector.h"

namespace imgnet::simd::IMGNET_ISA {

inline void convert_image(const ImageGather image) {
  // A chunk of whole pixels makes the conversion one flat loop, which the compiler vectorises.
  constexpr int64_t chunk = 192;
  float scale[chunk];
  float offset[chunk];
  for (int64_t i = 0; i < chunk; ++i) {
    const int64_t channel = image.channels == 1 ? 0 : i % 3;
    scale[i] = image.scale[channel];
    offset[i] = image.offset[channel];
  }
  const int64_t size = image.height * image.width * image.channels;
  for (int64_t start = 0; start < size; start += chunk) {
    const uint8_t* __restrict const bytes = image.source + start;
    float* __restrict const target = image.target + start;
    const int64_t count = smaller(chunk, size - start);
    for (int64_t i = 0; i < count; ++i) target[i] = static_cast<float>(bytes[i]) * scale[i] + offset[i];
  }
}

// Converts an RGB pixel as one vector. It reads a byte and writes a float past the pixel.
IMGNET_INLINE void convert_pixel(const uint8_t* pixel, Floats<4> scale, Floats<4> offset, float* target) {
  using Words = VectorOf<int32_t, 4>::Type;
  int32_t bytes = 0;
  __builtin_memcpy(&bytes, pixel, sizeof(bytes));
  // Green and blue stay where they are in the word, and the scale divides them down.
  const Words channels = (Words{} + bytes) & Words{0xff, 0xff00, 0xff0000, 0};
  store(target, __builtin_convertvector(channels, Floats<4>) * scale + offset);
}

inline void move_image(const ImageGather image) {
  const bool rgb = image.channels == 3;
  const Floats<4> scale =
      rgb ? Floats<4>{image.scale[0], image.scale[1] / 0x100, image.scale[2] / 0x10000} : Floats<4>{};
  const Floats<4> offset = rgb ? Floats<4>{image.offset[0], image.offset[1], image.offset[2]} : Floats<4>{};
  const int64_t row_step = image.channels * (image.transposed ? 1 : image.width);
  const int64_t column_step = image.channels * (image.transposed ? image.width : 1);
  for (int64_t y = 0; y < image.height; ++y) {
    const uint8_t* const row = image.source + image.rows[y] * row_step;
    float* const target = image.target + y * image.width * image.channels;
    const int64_t quick = rgb && image.rows[y] + 1 < image.height ? image.width - 1 : 0;
    for (int64_t x = 0; x < quick; ++x)
      convert_pixel(row + column_step * image.columns[x], scale, offset, target + 3 * x);
    for (int64_t c = 0; c < image.channels; ++c) {
      const float factor = image.scale[c];
      const float shift = image.offset[c];
      for (int64_t x = quick; x < image.width; ++x) {
        target[x * image.channels + c] =
            static_cast<float>(row[image.columns[x] * column_step + c]) * factor + shift;
      }
    }
  }
}

inline void gather_image(const ImageGather& image) {
  image.rows == nullptr ? convert_image(image) : move_image(image);
}

}  // namespace imgnet::simd::IMGNET_ISA
