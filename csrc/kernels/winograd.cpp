#include "kernels/winograd.h"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include <algorithm>

#include "kernels/buffers.h"
#include "kernels/shares.h"

namespace imgnet::kernels::winograd {
namespace {

constexpr int64_t products = 36;

// An odd number of cache lines, so that rows or planes this far apart fall in different cache sets.
int64_t odd_lines(int64_t floats) { return (at::divup(floats, 16) | 1) * 16; }

simd::WinogradFilters filter_size(const simd::Table& table, int64_t rows, int64_t columns) {
  return {rows, columns, odd_lines(rows * at::divup(columns, table.panel_width) * table.panel_width)};
}

simd::WinogradPlan plan_for(const simd::ConvShape& shape) {
  const int64_t side = shape.pool ? 2 : 4;
  // Narrow layers keep a block in the second cache; wide ones need many tiles to repay reading the filters.
  const int64_t block = 6 * std::clamp<int64_t>(shape.channels * shape.filters / 512, 2, 16);
  const int64_t input_stride = odd_lines(shape.channels);
  const int64_t output_stride = odd_lines(shape.filters);
  return {at::divup(shape.output_height, side),
          at::divup(shape.output_width, side),
          block,
          input_stride,
          output_stride,
          odd_lines(block * input_stride),
          odd_lines(block * output_stride)};
}

float* scratch_for(const simd::WinogradPlan& plan) {
  return thread_scratch(products * (plan.input_plane + plan.output_plane) + plan.input_stride +
                        plan.output_stride);
}

// `taps` is rows x 3 x 3 x columns.
at::Tensor pack_taps(const simd::Table& table, const at::Tensor& taps) {
  const simd::WinogradFilters size = filter_size(table, taps.size(0), taps.size(3));
  at::Tensor packed = reusable_empty({products, size.plane});
  at::parallel_for(0, size.rows, 16, [&](int64_t begin, int64_t end) {
    table.winograd_pack(size, taps.const_data_ptr<float>(), packed.data_ptr<float>(), begin, end);
  });
  return packed;
}

}  // namespace

at::Tensor pack(const simd::Table& table, const at::Tensor& weight) {
  return pack_taps(table, weight.permute({1, 2, 3, 0}).contiguous());
}

int64_t winner_count(const simd::ConvShape& shape) {
  const simd::WinogradPlan plan = plan_for(shape);
  return plan.tile_rows * plan.tile_columns * shape.filters;
}

void forward(const simd::Table& table, const simd::ConvForward& conv, int64_t images) {
  const simd::WinogradPlan plan = plan_for(conv.shape);
  const simd::WinogradFilters size = filter_size(table, conv.shape.channels, conv.shape.filters);
  for_each_run(images * plan.tile_rows * plan.tile_columns, plan.block, [&](int64_t begin, int64_t end) {
    table.winograd_forward(conv, plan, size, begin, end, scratch_for(plan));
  });
}

at::Tensor backward(const simd::Table& table, simd::ConvBackward conv, const at::Tensor& weight,
                    int64_t images) {
  const simd::WinogradPlan plan = plan_for(conv.shape);
  const simd::WinogradFilters size = filter_size(table, conv.shape.filters, conv.shape.channels);
  at::Tensor filters;
  if (conv.input_gradient != nullptr) {
    filters = pack_taps(table, weight.permute({0, 2, 3, 1}).contiguous());
    conv.filters = filters.const_data_ptr<float>();
  }
  // Each share's gradient is transformed back before they are added, when it is a quarter of the size.
  const at::Tensor taps = sum_of_shares(images, weight.numel(), [&](int64_t begin, int64_t end, float* sum) {
    const at::Tensor packed = reusable_empty({products, size.plane});
    simd::ConvBackward own = conv;
    own.filter_gradient = packed.data_ptr<float>();
    table.winograd_backward(own, plan, size, begin, end, scratch_for(plan));
    table.winograd_unpack(size, own.filter_gradient, sum, 0, size.rows);
  });
  return taps.view({size.rows, 3, 3, size.columns}).permute({0, 3, 1, 2});
}

}  // namespace imgnet::kernels::winograd
