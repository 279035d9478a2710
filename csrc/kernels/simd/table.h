#pragma once

#include <cstdint>

#include "kernels/simd/layers.h"

// The vector kernels, which are compiled once for each instruction set. They take raw pointers and call
// no shared inline code, which could otherwise carry AVX-512 instructions to a CPU without them.
namespace imgnet::simd {

// A convolution without padding, followed by a 2 x 2 max-pool, over channels-last images.
struct ConvPoolShape {
  int64_t height, width, channels;  // of an input image
  int64_t kernel, stride, filters;
  int64_t pooled_height, pooled_width;
  int64_t padded_filters;  // rounded up to whole vectors
};

struct ConvPoolBuffers {
  const float* input;
  const float* packed_filters;
  const float* padded_bias;
  float* output;     // windows x filters
  int32_t* winners;  // windows x padded_filters, or null: the pool's winner 0 to 3, -1 where ReLU gave 0
};

// target[row.target + patch] += sum of term.weight * source[term.source + patch], for each row.
struct Term {
  int32_t source;
  float weight;
};
struct SparseRow {
  int64_t target;
  int32_t first_term, end_term;
};
struct Patch {
  int64_t runs, run_length;
  int64_t source_stride, target_stride;  // from one run to the next
};
struct SparseProduct {
  Patch patch;
  const SparseRow* rows;
  int64_t row_count;
  const Term* terms;
  const float* source;
  float* target;
  bool overwrite;  // the target, rather than add to it
};

// One thread's part of a matrix.
struct Block {
  int64_t first_row, end_row, first_column, end_column;
};

// output = leaky_relu(input x weight transposed + bias, slope)
struct Linear {
  const float* input;
  const float* weight;
  const float* bias;
  int64_t inputs, outputs;
  float slope;
  float* output;
};

// result = left x right, where right is depth x columns.
struct Product {
  const float* left;
  int64_t left_row_stride, left_depth_stride;
  const float* right;
  int64_t depth, columns;
  float* result;
};

struct AdamStep {
  float* weights;
  const float* gradients;
  float* momenta;
  float* variances;
  float rate, epsilon, beta1, gain1, beta2, gain2, l2, shrink;
};

// target[y][x][c] = source[rows[y]][columns[x]][c] * scale[c] + offset[c]; null maps change nothing.
struct ImageGather {
  int64_t height, width, channels;
  const uint8_t* source;
  const int32_t* rows;
  const int32_t* columns;
  const float* scale;
  const float* offset;
  float* target;
  bool transposed;  // source[columns[x]][rows[y]] instead
};

struct Table {
  const char* name;
  int64_t lanes;
  // Packs taps [begin, end) of filters x taps weights, in the order that conv_pool_relu reads them.
  void (*pack_filters)(const ConvPoolShape&, const float* weights, float* packed, int64_t begin, int64_t end);
  // Computes the pool windows [begin, end), counted through the batch.
  void (*conv_pool_relu)(const ConvPoolShape&, const ConvPoolBuffers&, int64_t begin, int64_t end);
  void (*add_sparse_product)(const SparseProduct&);
  void (*linear)(const Linear&, Block);
  // `scratch` holds depth x 4 vectors.
  void (*multiply)(const Product&, Block, float* scratch);
  void (*transpose)(const float* source, int64_t source_stride, int64_t rows, int64_t columns, float* target,
                    int64_t target_stride);
  void (*adam_step)(const AdamStep&, int64_t begin, int64_t end);
  void (*gather_image)(const ImageGather&);

  // Each of these is described where it is defined.
  int64_t panel_width;
  void (*copy_patches)(const ConvShape&, const float* input, int64_t begin, int64_t end, float* rows);
  void (*add_patches)(const ConvShape&, const float* rows, int64_t begin, int64_t end, float* image);
  void (*interleave_lines)(const ConvShape&, const float* image, int64_t output_row, float* strip);
  void (*depthwise)(const ConvForward&, int64_t begin, int64_t end, float* spare);
  void (*depthwise_backward)(const ConvBackward&, int64_t begin, int64_t end, float* spare);
  int64_t winograd_value_size;  // bytes, of what it transforms and multiplies
  void (*winograd_pack)(WinogradFilters, const float* taps, void* packed, int64_t begin, int64_t end);
  void (*winograd_unpack)(WinogradFilters, const float* packed, float* taps);
  void (*winograd_forward)(const ConvForward&, const WinogradPlan&, int64_t begin, int64_t end,
                           float* scratch);
  void (*winograd_backward)(const ConvBackward&, const WinogradPlan&, int64_t begin, int64_t end,
                            float* scratch);
  void (*norm_sums)(NormRows, int64_t begin, int64_t end, float* sums);
  void (*norm_forward)(NormRows, int64_t begin, int64_t end, float* output);
  void (*norm_backward)(NormRows, const float* shifts, int64_t begin, int64_t end, float* result);
  DenseKernels dense, dense_int16, dense_int8;
};

namespace generic {
extern const Table table;
}
namespace avx2 {
extern const Table table;
}
namespace avx512 {
extern const Table table;
}

// The same, but that Winograd's products and the dense ones are in bf16, and that integers have VNNI.
namespace avx512_bf16 {
extern const Table table;
}

}  // namespace imgnet::simd
