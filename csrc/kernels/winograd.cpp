#include "kernels/winograd.h"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include <algorithm>

#include "kernels/buffers.h"
#include "kernels/shares.h"
#include "kernels/transpose.h"

namespace imgnet::kernels::winograd {
namespace {

constexpr int64_t products = 36;

// An odd number of cache lines, so that rows or planes this far apart fall in different cache sets.
int64_t odd_lines(const simd::Table& table, int64_t values) {
  const int64_t line = 64 / table.winograd_value_size;
  return (at::divup(values, line) | 1) * line;
}

simd::WinogradFilters filter_size(const simd::Table& table, int64_t rows, int64_t columns) {
  return {rows, columns, odd_lines(table, rows * at::divup(columns, table.panel_width) * table.panel_width)};
}

int64_t tiles_along(int64_t outputs, const simd::ConvShape& shape) {
  return at::divup(outputs, shape.pool ? 2 : 4);
}

simd::WinogradPlan plan_for(const simd::Table& table, const simd::ConvShape& shape) {
  // Narrow layers keep a block in the second cache; wide ones need many tiles to repay reading the filters.
  const int64_t block = 6 * std::clamp<int64_t>(shape.channels * shape.filters / 512, 2, 16);
  const int64_t input_stride = odd_lines(table, shape.channels);
  const int64_t output_stride = odd_lines(table, shape.filters);
  return {tiles_along(shape.output_height, shape),
          tiles_along(shape.output_width, shape),
          block,
          input_stride,
          output_stride,
          odd_lines(table, (block + 1) * input_stride),  // a last tile alone is paired with zeros
          odd_lines(table, (block + 1) * output_stride),
          filter_size(table, shape.channels, shape.filters),
          filter_size(table, shape.filters, shape.channels)};
}

// As the kernels' Scratch lays it out. Only the work for norms needs room for images.
float* scratch_for(const simd::Table& table, const simd::ConvShape& shape, const simd::WinogradPlan& plan,
                   bool norms) {
  const int64_t planes =
      (products + 1) * (plan.input_plane + plan.output_plane) * table.winograd_value_size / 4;
  const int64_t images =
      shape.height * shape.width * shape.channels + shape.output_height * shape.output_width * shape.filters;
  return thread_scratch(planes + plan.input_stride + plan.output_stride + (norms ? images : 0));
}

// `taps` is rows x 3 x 3 x columns.
at::Tensor pack_taps(const simd::Table& table, const at::Tensor& taps) {
  const simd::WinogradFilters size = filter_size(table, taps.size(0), taps.size(3));
  at::Tensor packed = reusable_empty({products, size.plane * table.winograd_value_size}, at::kByte);
  at::parallel_for(0, size.rows / 2, 8, [&](int64_t begin, int64_t end) {
    table.winograd_pack(size, taps.const_data_ptr<float>(), packed.data_ptr(), 2 * begin, 2 * end);
  });
  return packed;
}

}  // namespace

at::Tensor pack(const simd::Table& table, const at::Tensor& weight) {
  return pack_taps(table, swap_outer_axes(table, weight.permute({0, 2, 3, 1})));
}

int64_t winner_count(const simd::ConvShape& shape) {
  return tiles_along(shape.output_height, shape) * tiles_along(shape.output_width, shape) * shape.filters;
}

void forward(const simd::Table& table, const simd::ConvForward& conv, int64_t images) {
  const simd::WinogradPlan plan = plan_for(table, conv.shape);
  const int64_t tiles = plan.tile_rows * plan.tile_columns;
  const bool norms = conv.sums != nullptr;
  const int64_t unit = norms ? tiles : 1;
  at::parallel_for(0, images * tiles / unit, 1, [&](int64_t begin, int64_t end) {
    table.winograd_forward(conv, plan, begin * unit, end * unit, scratch_for(table, conv.shape, plan, norms));
  });
}

at::Tensor backward(const simd::Table& table, simd::ConvBackward conv, const at::Tensor& weight,
                    int64_t images) {
  const simd::WinogradPlan plan = plan_for(table, conv.shape);
  at::Tensor filters;
  if (conv.input_gradient != nullptr) {
    filters = pack_taps(table, weight.permute({0, 2, 3, 1}).contiguous());
    conv.filters = filters.const_data_ptr();
  }
  // Each share's gradient is transformed back before they are added, when it is a quarter of the size.
  const at::Tensor taps = sum_of_shares(images, weight.numel(), [&](int64_t begin, int64_t end, float* sum) {
    const at::Tensor packed = reusable_empty({products, plan.filters.plane});
    simd::ConvBackward own = conv;
    own.filter_gradient = packed.data_ptr<float>();
    const int64_t tiles = plan.tile_rows * plan.tile_columns;
    table.winograd_backward(own, plan, begin * tiles, end * tiles,
                            scratch_for(table, conv.shape, plan, conv.sum_gradients != nullptr));
    table.winograd_unpack(plan.filters, own.filter_gradient, sum);
  });
  return swap_outer_axes(table, taps.view({plan.filters.rows, 3, 3, plan.filters.columns}))
      .permute({0, 3, 1, 2});
}

}  // namespace imgnet::kernels::winograd
