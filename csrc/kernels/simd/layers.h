#pragma once

#include <cstdint>

// What the kernels of convolutional nets take. Images are channels-last, and every channel count that a
// kernel writes is a whole number of vectors.
namespace imgnet::simd {

enum class Activation : uint8_t { none, relu, hardswish };

// value = activation(value * scale + bias + residual). Scale and bias go by channel, and the residual is
// laid out as the output is. Null pointers are left out.
struct Finish {
  const float* scale = nullptr;
  const float* bias = nullptr;
  const float* residual = nullptr;
  Activation activation = Activation::none;
};

// A matrix whose columns are cut into panels of Table::panel_width. Row-major is the case where
// panel_stride is that width.
template <typename T>
struct Panels {
  T* data;
  int64_t row_stride, panel_stride;
};

// result = left x right, or result += left x right.
struct PanelProduct {
  int64_t rows, columns, depth;
  const float* left;
  int64_t left_row_stride, left_depth_stride;
  Panels<const float> right;
  Panels<float> result;
  bool accumulate = false;
  Finish finish = {};
};

struct ConvShape {
  int64_t height, width, channels;  // of an input image
  int64_t output_height, output_width, filters;
  int64_t kernel, stride, padding;
  bool pool;  // a 2 x 2 max-pool follows, which the output size counts
};

struct ConvForward {
  ConvShape shape;
  const float* input;
  const float* filters;  // packed for the method
  const float* zeros;    // one pixel of them
  Finish finish;
  float* output;
  int32_t* winners;  // for each tile and filter, two bits for each of its pool windows; or null
};

struct ConvBackward {
  ConvShape shape;
  const float* input;
  const float* filters;
  const float* zeros;
  const float* output_gradient;
  const int32_t* winners;
  float* input_gradient;   // or null
  float* filter_gradient;  // this thread's own, which is overwritten
};

// Winograd's method works on tiles of 4 x 4 outputs, as 36 matrix products.
struct WinogradPlan {
  int64_t tile_rows, tile_columns;      // in an image
  int64_t block;                        // tiles that are transformed together
  int64_t input_stride, output_stride;  // from one tile to the next, in the scratch
  int64_t input_plane, output_plane;    // from one product to the next
};

// 3 x 3 filters as rows x 9 x columns, and as 36 matrices in panels, each `plane` long.
struct WinogradFilters {
  int64_t rows, columns, plane;
};

// Rows of `channels` values on their way through BatchNorm and an activation.
struct NormRows {
  int64_t channels;
  const float* input;
  const float* centre;  // by channel: sums are taken about it, so that they do not cancel
  Finish finish;
  const float* gradient;  // of the output
};

}  // namespace imgnet::simd
