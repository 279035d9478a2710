#pragma once

#include "kernels/simd/panel_product.h"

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

// Any convolution, as a product of patches and filters, for the output pixels [begin, end) of the batch.
// `scratch` holds a patch for each of them, and a vector more.
inline void patch_conv(const ConvForward& conv, int64_t begin, int64_t end, float* scratch) {
  const ConvShape shape = conv.shape;
  const int64_t depth = shape.kernel * shape.kernel * shape.channels;
  const bool pointwise = shape.kernel == 1 && shape.stride == 1 && shape.padding == 0;
  for (int64_t pixel = begin; !pointwise && pixel < end;) {
    const int64_t row = pixel / shape.output_width;
    const float* const image =
        conv.input + row / shape.output_height * shape.height * shape.width * shape.channels;
    const int64_t top = row % shape.output_height * shape.stride - shape.padding;
    for (int64_t x = pixel % shape.output_width; x < shape.output_width && pixel < end; ++x, ++pixel) {
      copy_patch(shape, image, top, x * shape.stride - shape.padding, scratch + (pixel - begin) * depth);
    }
  }
  Epilogue epilogue = conv.epilogue;
  if (epilogue.residual != nullptr) epilogue.residual += begin * shape.filters;
  multiply_panels<float>(
      {.rows = end - begin,
       .columns = shape.filters,
       .depth = depth,
       .left = pointwise ? conv.input + begin * depth : scratch,
       .left_row_stride = depth,
       .left_depth_stride = 1,
       .right = {static_cast<const float*>(conv.filters), panel_width, depth * panel_width},
       .result = {conv.output + begin * shape.filters, shape.filters, panel_width},
       .epilogue = epilogue});
}

}  // namespace imgnet::simd::IMGNET_ISA
