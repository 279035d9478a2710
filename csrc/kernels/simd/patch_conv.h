#pragma once

#include "kernels/simd/layers.h"
#include "kernels/simd/vector.h"

namespace imgnet::simd::IMGNET_ISA {

// Copies the inputs of one output pixel into a row. It may write a vector past the row's end.
IMGNET_INLINE void copy_patch(const ConvShape& shape, const float* image, int64_t top, int64_t left,
                              float* target) {
  const int64_t run = shape.kernel * shape.channels;
  const int64_t line = shape.width * shape.channels;
  const int64_t start = left * shape.channels;
  for (int64_t y = top; y < top + shape.kernel; ++y, target += run) {
    const bool in_image = y >= 0 && y < shape.height;
    const int64_t first = y * line + start;
    if (in_image && start >= 0 && start + run <= line && first + run + lanes <= shape.height * line) {
      for (int64_t i = 0; i < run; i += lanes) store(target + i, in_register(load(image + first + i)));
    } else {
      for (int64_t i = 0; i < run; ++i)
        target[i] = in_image && start + i >= 0 && start + i < line ? image[first + i] : 0;
    }
  }
}

// Makes any convolution a product: a row of `rows` for each of the output pixels [begin, end) of the batch.
// It may write a vector past their end.
inline void copy_patches(const ConvShape& given, const float* input, int64_t begin, int64_t end,
                         float* rows) {
  const ConvShape shape = given;
  const int64_t depth = shape.kernel * shape.kernel * shape.channels;
  for (int64_t pixel = begin; pixel < end;) {
    const int64_t row = pixel / shape.output_width;
    const float* const image =
        input + row / shape.output_height * shape.height * shape.width * shape.channels;
    const int64_t top = row % shape.output_height * shape.stride - shape.padding;
    for (int64_t x = pixel % shape.output_width; x < shape.output_width && pixel < end; ++x, ++pixel)
      copy_patch(shape, image, top, x * shape.stride - shape.padding, rows + (pixel - begin) * depth);
  }
}

// The reverse of copy_patches, for one image: adds each row to the inputs of its output pixel.
inline void add_patches(const ConvShape& given, const float* rows, int64_t begin, int64_t end, float* image) {
  const ConvShape shape = given;
  const int64_t run = shape.kernel * shape.channels;
  const int64_t line = shape.width * shape.channels;
  for (int64_t pixel = begin; pixel < end; ++pixel) {
    const int64_t top = pixel / shape.output_width * shape.stride - shape.padding;
    const int64_t start = (pixel % shape.output_width * shape.stride - shape.padding) * shape.channels;
    for (int64_t y = top; y < top + shape.kernel; ++y, rows += run) {
      if (y < 0 || y >= shape.height) continue;
      for (int64_t i = larger(0, -start), last = smaller(run, line - start); i < last; ++i)
        image[y * line + start + i] += rows[i];
    }
  }
}

// For up to four channels. Lays the lines that one output row reads as columns x kernel x channels, with the
// padding, so that each patch is one run. It may write four floats past their end.
inline void interleave_lines(const ConvShape& given, const float* image, int64_t output_row, float* strip) {
  const ConvShape shape = given;
  const int64_t columns = (shape.output_width - 1) * shape.stride + shape.kernel;
  const int64_t top = output_row * shape.stride - shape.padding;
  const int64_t line = shape.width * shape.channels;
  const bool within = top >= 0 && top + shape.kernel <= shape.height;
  for (int64_t x = -shape.padding; x < columns - shape.padding; ++x) {
    int64_t place = top * line + x * shape.channels;
    if (within && x >= 0 && x + 4 <= shape.width) {
      for (int64_t y = 0; y < shape.kernel; ++y, strip += shape.channels, place += line)
        store(strip, load<4>(image + place));
      continue;
    }
    for (int64_t y = top; y < top + shape.kernel; ++y, place += line) {
      const bool inside = y >= 0 && y < shape.height && x >= 0 && x < shape.width;
      for (int64_t c = 0; c < shape.channels; ++c) *strip++ = inside ? image[place + c] : 0;
    }
  }
}

}  // namespace imgnet::simd::IMGNET_ISA
