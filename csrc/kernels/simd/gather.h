#pragma once

#include "kernels/simd/table.h"
#include "kernels/simd/vector.h"

namespace imgnet::simd::IMGNET_ISA {

template <int Channels>
void gather_channels(const ImageGather image) {
  // Pixels go in chunks, so that the conversion is one flat loop for the compiler to vectorise.
  constexpr int64_t chunk = 64;
  float scale[chunk * Channels];
  float offset[chunk * Channels];
  for (int64_t i = 0; i < chunk * Channels; ++i) {
    scale[i] = image.scale[i % Channels];
    offset[i] = image.offset[i % Channels];
  }
  float* __restrict target = image.target;
  const auto convert = [&](const uint8_t* __restrict bytes, int64_t pixels) {
    for (int64_t i = 0; i < pixels * Channels; ++i) target[i] = static_cast<float>(bytes[i]) * scale[i] + offset[i];
    target += pixels * Channels;
  };
  if (image.rows == nullptr) {
    const int64_t pixels = image.height * image.width;
    for (int64_t start = 0; start < pixels; start += chunk) {
      convert(image.source + start * Channels, smaller(chunk, pixels - start));
    }
    return;
  }
  uint8_t picked[chunk * Channels];
  for (int64_t y = 0; y < image.height; ++y) {
    const uint8_t* const row = image.source + image.rows[y] * image.width * Channels;
    for (int64_t start = 0; start < image.width; start += chunk) {
      const int64_t pixels = smaller(chunk, image.width - start);
      for (int64_t x = 0; x < pixels; ++x) {
        __builtin_memcpy(picked + x * Channels, row + int64_t{image.columns[start + x]} * Channels, Channels);
      }
      convert(picked, pixels);
    }
  }
}

inline void gather_image(const ImageGather& image) {
  image.channels == 1 ? gather_channels<1>(image) : gather_channels<3>(image);
}

}  // namespace imgnet::simd::IMGNET_ISA
