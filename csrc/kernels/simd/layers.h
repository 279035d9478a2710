#pragma once

#include <cstdint>

// What the kernels of whole layers take. Images are channels-last, and every channel count that a
// kernel writes is a whole number of vectors, but that of a dense product with AVX-512.
namespace imgnet::simd {

enum class Activation : uint8_t { none, relu, hardswish };

// value = activation(value * scale + bias + residual). Scale and bias go by channel, and the residual is
// laid out as the output is. Null pointers are left out.
struct Epilogue {
  const float* scale = nullptr;
  const float* bias = nullptr;
  const float* residual = nullptr;
  Activation activation = Activation::none;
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
  const void* filters;  // packed for the method
  const float* zeros;   // one pixel of them
  Epilogue epilogue;
  float* output;
  int32_t* winners;  // for each tile and filter, two bits for each of its pool windows; or null
  // Winograd's method alone takes these, which spare BatchNorm its own passes over memory.
  Epilogue prologue = {};  // done to the input first, if it has a scale; that needs sums too
  float* sums = nullptr;   // receives, for each image, the output's sums by channel, and those of its squares
};

struct ConvBackward {
  ConvShape shape;
  const float* input;
  const void* filters;
  const float* zeros;
  const float* output_gradient;
  const int32_t* winners;
  float* input_gradient;   // or null
  float* filter_gradient;  // this thread's own, which is overwritten
  // As in ConvForward.
  Epilogue prologue = {};
  float* prologue_sums = nullptr;  // receives, for each image, the gradients of the prologue's bias and scale
  const float* output = nullptr;
  const float* sum_gradients = nullptr;  // two rows, or null
};

// 3 x 3 filters as rows x 9 x columns, and as 36 matrices in panels, each `plane` long.
struct WinogradFilters {
  int64_t rows, columns, plane;
};

// Winograd's method works on tiles of 4 x 4 outputs, as 36 matrix products.
struct WinogradPlan {
  int64_t tile_rows, tile_columns;      // in an image
  int64_t block;                        // tiles that are transformed together
  int64_t input_stride, output_stride;  // values from one tile to the next, in the scratch
  int64_t input_plane, output_plane;    // from one product to the next
  WinogradFilters filters, transposed;  // with a row for each input channel, and for each output channel
};

// Rows of `channels` values on their way through BatchNorm and an activation.
struct NormRows {
  int64_t channels;
  const float* input;
  const float* centre;  // by channel: sums are taken about it, so that they do not cancel
  Epilogue epilogue;
  const float* gradient;  // of the output
};

inline constexpr float layer_norm_epsilon = 1e-6F;  // as timm's transformers have it

// What is done to each row before it is multiplied. But for none, the row must fill whole vectors.
enum class RowPrologue : uint8_t { none, layer_norm, gelu, softmax, gate };

struct DenseRows {
  const float* first;
  int64_t count, depth, stride;
  RowPrologue prologue = RowPrologue::none;
  const float *gain = nullptr, *shift = nullptr;  // of the layer norm; a gate is a gain
};

// result = epilogue(left x panels). The epilogue's scale must include the panels' own, if they have any.
struct DenseProduct {
  DenseRows left;
  const float* panels;
  int64_t columns;
  Epilogue epilogue;
  float* result;
  int64_t result_stride;
};

// A matrix of `depth` rows that pack_columns has packed.
struct PackedColumns {
  const float *panels, *scales;
  int64_t columns;
};

// result = left transposed x right, or result += that.
struct TransposedProduct {
  PackedColumns left, right;
  int64_t depth;
  float* result;
  int64_t result_stride;
  bool accumulate;
};

// A 1 x 1 convolution, then a depthwise one of that shape, each with the expansion's activation.
struct ExpandedConv {
  ConvShape shape;
  int64_t inputs;
  const float* panels;  // null where there is no expansion
  Epilogue expansion;
  const float *taps, *bias;  // kernel x kernel x channels, and channels
};

// Part of one image's output.
struct ExpandedBand {
  const float* input;
  int64_t first_row, end_row, first_channel, end_channel;
  float* output;  // of the first row
  float* sums;    // receives the output's, by channel; or null
};

// The expansion runs this far ahead of the filter at most.
inline constexpr int64_t pixels_expanded_ahead = 30;

// For one type of operand. With the depth rounded up to whole vectors, the scratch takes the room of
// (rows + 1) x (depth + 2 lanes) floats at most.
struct DenseKernels {
  int64_t lanes, panel_width, per_lane;
  bool has_scales;
  int64_t (*panel_size)(int64_t depth);
  void (*pack_panel)(const DenseRows&, float* panel, float* scales, float* scratch);
  void (*multiply)(const DenseProduct&, float* scratch);
  void (*expand_and_filter)(const ExpandedConv&, const ExpandedBand&, float* scratch);
  // These are null for int8.
  void (*pack_columns)(const DenseRows&, float* panels, float* scales) = nullptr;
  void (*multiply_transposed)(const TransposedProduct&) = nullptr;
  void (*softmax_backward)(float* scores, float* gradients, int64_t count, float factor) = nullptr;
};

}  // namespace imgnet::simd
