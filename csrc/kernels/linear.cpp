#include "kernels/linear.h"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <torch/csrc/autograd/custom_function.h>

#include <algorithm>

#include "kernels/buffers.h"
#include "kernels/dispatch.h"
#include "kernels/sparse_rows.h"
#include "kernels/transpose.h"

namespace imgnet::kernels {
namespace {

// Shares a rows x columns result among the threads, along its longer side.
template <typename Work>
void for_each_block(int64_t rows, int64_t columns, int64_t depth, const Work& work) {
  constexpr int64_t worth_a_thread = 1 << 16;  // multiplications
  const bool by_rows = rows >= columns;
  const int64_t length = by_rows ? rows : columns;
  const int64_t unit = by_rows ? 4 : 16;
  const int64_t grain = at::divup(worth_a_thread, unit * depth * (by_rows ? columns : rows));
  at::parallel_for(0, at::divup(length, unit), grain, [&](int64_t begin, int64_t end) {
    const int64_t stop = std::min(end * unit, length);
    work(by_rows ? simd::Block{begin * unit, stop, 0, columns} : simd::Block{0, rows, begin * unit, stop});
  });
}

// Skips the zeros of the left factor. Each strip of the right one is copied first: rows a power of two apart
// would compete for the same cache sets.
void multiply_sparse(const simd::Table& table, const simd::Product& product, simd::Block block) {
  const int64_t strip = 8 * table.lanes;
  const auto is_live = [](float value) { return std::bit_cast<uint32_t>(value) << 1 != 0; };
  const auto term = [=](int64_t k, float value) {
    return simd::Term{static_cast<int32_t>(k * strip), value};
  };
  SparseRows& rows = SparseRows::of_this_thread();
  if (product.left_row_stride == 1) {
    const auto value = [left = product.left, stride = product.left_depth_stride](int64_t k, int64_t row) {
      return left[k * stride + row];
    };
    rows.add_columns(
        block.first_row, block.end_row, product.columns, product.depth,
        [=](int64_t k, int64_t row) { return is_live(value(k, row)); },
        [=](int64_t k, int64_t row) { return term(k, value(k, row)); });
  } else {
    for (int64_t row = block.first_row; row < block.end_row; ++row) {
      const auto value = [left = product.left + row * product.left_row_stride,
                          stride = product.left_depth_stride](int64_t k) { return left[k * stride]; };
      rows.add(
          row * product.columns, product.depth, [=](int64_t k) { return is_live(value(k)); },
          [=](int64_t k) { return term(k, value(k)); });
    }
  }
  float* const packed = thread_scratch(product.depth * strip);
  for (int64_t column = block.first_column; column < block.end_column; column += strip) {
    const int64_t width = std::min(strip, block.end_column - column);
    for (int64_t k = 0; k < product.depth; ++k) {
      std::copy_n(product.right + k * product.columns + column, width, packed + k * strip);
    }
    rows.overwrite(table, {1, width, 0, 0}, packed, product.result + column);
  }
}

// left x right, where `left` may be a transposed view.
at::Tensor multiply(const simd::Table& table, const at::Tensor& left, const at::Tensor& right, bool sparse) {
  at::Tensor result = reusable_empty({left.size(0), right.size(1)});
  const simd::Product product{left.const_data_ptr<float>(),  left.stride(0), left.stride(1),
                              right.const_data_ptr<float>(), right.size(0),  right.size(1),
                              result.data_ptr<float>()};
  for_each_block(left.size(0), product.columns, product.depth, [&](simd::Block block) {
    if (sparse) {
      multiply_sparse(table, product, block);
    } else {
      table.multiply(product, block, thread_scratch(product.depth * 4 * table.lanes));
    }
  });
  return result;
}

at::Tensor linear_forward(const simd::Table& table, const at::Tensor& input, const at::Tensor& weight,
                          const at::Tensor& bias, double slope) {
  at::Tensor output = reusable_empty({input.size(0), weight.size(0)});
  const simd::Linear layer{input.const_data_ptr<float>(),
                           weight.const_data_ptr<float>(),
                           bias.const_data_ptr<float>(),
                           weight.size(1),
                           weight.size(0),
                           static_cast<float>(slope),
                           output.data_ptr<float>()};
  for_each_block(input.size(0), layer.outputs, layer.inputs,
                 [&](simd::Block block) { table.linear(layer, block); });
  return output;
}

struct LinearFunction : torch::autograd::Function<LinearFunction> {
  using Context = torch::autograd::AutogradContext;
  using Tensors = torch::autograd::variable_list;

  static at::Tensor forward(Context* context, const at::Tensor& input, const at::Tensor& weight,
                            const at::Tensor& bias, const simd::Table* table, double slope) {
    at::Tensor output = linear_forward(*table, input, weight, bias, slope);
    context->save_for_backward({input, weight, slope == no_activation ? at::Tensor() : output});
    context->saved_data["slope"] = slope;
    context->saved_data["table"] = table->name;
    return output;
  }

  static Tensors backward(Context* context, const Tensors& gradients) {
    const Tensors saved = context->get_saved_variables();
    const simd::Table& table = *table_named(context->saved_data["table"].toStringRef());
    const double slope = context->saved_data["slope"].toDouble();
    at::Tensor gradient = gradients[0].contiguous();
    if (slope != no_activation)
      gradient = at::leaky_relu_backward(gradient, saved[2], slope, /*self_is_result=*/true);
    // Behind a ReLU half of the gradients or more are zero.
    const bool sparse = slope == relu;
    Tensors results(5);
    if (context->needs_input_grad(0)) results[0] = multiply(table, gradient, saved[1], sparse);
    results[1] = multiply(table, gradient.t(), saved[0], sparse);
    results[2] = gradient.sum(0);
    return results;
  }
};

}  // namespace

at::Tensor linear(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias, double slope) {
  TORCH_CHECK(input.dim() == 2 && weight.dim() == 2 && input.size(1) == weight.size(1) &&
                  bias.numel() == weight.size(0),
              "inputs of shape ", input.sizes(), " do not suit weights of shape ", weight.sizes());
  const simd::Table* const table = fp32_table_for(input);
  if (table == nullptr || !weight.is_cpu()) {
    at::Tensor output = at::linear(input, weight, bias);
    return slope == no_activation ? output : at::leaky_relu_(output, slope);
  }
  if (!at::GradMode::is_enabled())
    return linear_forward(*table, input.contiguous(), weight.contiguous(), bias.contiguous(), slope);
  return LinearFunction::apply(input.contiguous(), weight.contiguous(), bias.contiguous(), table, slope);
}

at::Tensor matrix_product(const at::Tensor& left, const at::Tensor& right) {
  const simd::Table* const table = fp32_table_for(left);
  if (table == nullptr) return left.mm(right);
  return multiply(*table, left, right.is_contiguous() ? right : swap_outer_axes(*table, right.t()),
                  /*sparse=*/false);
}

}  // namespace imgnet::kernels
