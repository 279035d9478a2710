#include "kernels/dense.h"

#include <torch/csrc/autograd/custom_function.h>

#include <array>
#include <cmath>
#include <numeric>

#include "kernels/dense_layout.h"
#include "kernels/dispatch.h"
#include "kernels/packed_conv.h"
#include "kernels/shares.h"

namespace imgnet::kernels {
namespace {

// gradient transposed x prologue(rows). A few rows of each are packed at a time, so that they stay in a
// cache.
at::Tensor weight_gradient(const simd::DenseKernels& kernels, const at::Tensor& gradient,
                           const at::Tensor& rows, RowPrologue prologue) {
  constexpr int64_t most_rows = 256;
  const int64_t outputs = gradient.size(1);
  const int64_t inputs = rows.size(1);
  const auto share = [&](int64_t begin, int64_t end, float* sum) {
    const auto [left, right] = scratch_parts(
        std::array{packed_size(kernels, most_rows, outputs), packed_size(kernels, most_rows, inputs)});
    const int64_t step = at::divup(end - begin, at::divup(end - begin, most_rows));
    for (int64_t first = begin; first < end; first += step) {
      const int64_t count = std::min(step, end - first);
      kernels.multiply_transposed(
          {pack_columns(kernels,
                        {gradient.const_data_ptr<float>() + first * outputs, count, outputs, outputs}, left),
           pack_columns(kernels,
                        {rows.const_data_ptr<float>() + first * inputs, count, inputs, inputs, prologue},
                        right),
           count, sum, inputs, first > begin});
    }
  };
  return sum_of_shares(rows.size(0), outputs * inputs, share).view({outputs, inputs});
}

// Its prologue is GELU or none, and is computed again on the way back.
struct DenseFunction : torch::autograd::Function<DenseFunction> {
  using Context = torch::autograd::AutogradContext;
  using Tensors = torch::autograd::variable_list;
  using Optional = std::optional<at::Tensor>;

  static at::Tensor forward(Context* context, const at::Tensor& rows, const at::Tensor& weight,
                            const Optional& bias, const Optional& residual, RowPrologue prologue) {
    context->save_for_backward({rows, weight});
    context->saved_data["precision"] = static_cast<int64_t>(ScopedProducts::allowed_but_int8());
    context->saved_data["prologue"] = static_cast<int64_t>(prologue);
    context->saved_data["residual"] = residual.has_value();
    context->saved_data["bias"] = bias.has_value();
    return PackedDense(*dense_kernels_for(rows, weight.size(1), weight.size(0)), weight)
        .run(rows, {.prologue = prologue,
                    .bias = bias.value_or(at::Tensor()),
                    .residual = residual.value_or(at::Tensor())});
  }

  static Tensors backward(Context* context, const Tensors& gradients) {
    const ScopedProducts as_before(static_cast<Precision>(context->saved_data["precision"].toInt()));
    const auto prologue = static_cast<RowPrologue>(context->saved_data["prologue"].toInt());
    const Tensors saved = context->get_saved_variables();
    const at::Tensor rows = saved[0].flatten(0, -2).contiguous();
    const at::Tensor gradient = gradients[0].flatten(0, -2).contiguous();
    const simd::DenseKernels* const kernels = dense_kernels_for(rows, gradient.size(1), rows.size(1));
    Tensors results(5);
    if (context->needs_input_grad(0)) {
      at::Tensor back =
          kernels != nullptr ? PackedDense(*kernels, saved[1].t()).run(gradient) : gradient.mm(saved[1]);
      if (prologue == RowPrologue::gelu) at::gelu_backward_out(back, back, rows);
      results[0] = back.view(saved[0].sizes());
    }
    if (context->needs_input_grad(1))
      results[1] =
          kernels != nullptr ? weight_gradient(*kernels, gradient, rows, prologue) : gradient.t().mm(rows);
    if (context->saved_data["bias"].toBool() && context->needs_input_grad(2)) results[2] = gradient.sum(0);
    if (context->saved_data["residual"].toBool()) results[3] = gradients[0];
    return results;
  }
};

}  // namespace

const simd::DenseKernels* dense_kernels_for(const at::Tensor& like, int64_t inputs, int64_t outputs) {
  // Shorter rows take longer to scale than integers save. They are also a net's first, which bear rounding
  // worst.
  constexpr int64_t least_for_int8 = 80;
  constexpr int64_t least_for_int16 = 32;
  constexpr int64_t lanes_with_masks = 16;
  const simd::Table* table = fp32_table_for(like);
  if (table != nullptr && table->lanes != lanes_with_masks) table = fp32_table_for(like, outputs);
  if (table == nullptr) return nullptr;
  if (ScopedProducts::allowed() == Precision::int8 && inputs >= least_for_int8)
    return &with_newest_instructions(table)->dense_int8;
  if (ScopedProducts::allowed_but_int8() == Precision::int16 && inputs >= least_for_int16)
    return &with_newest_instructions(table)->dense_int16;
  return &with_allowed_precision(table)->dense;
}

PackedDense::PackedDense(const simd::DenseKernels& kernels, const at::Tensor& weight)
    : kernels_(kernels), outputs_(weight.size(0)), inputs_(weight.numel() / outputs_) {
  const bool transposed =
      kernels.pack_columns != nullptr && !weight.is_contiguous() && weight.t().is_contiguous();
  const at::Tensor source = transposed ? weight.detach() : weight.detach().contiguous();
  const DenseSizes sizes(kernels, inputs_);
  const int64_t count = at::divup(outputs_, kernels.panel_width);
  panels_ = reusable_empty({count, sizes.panel});
  scales_ = at::empty({count * kernels.panel_width}, at::kFloat);
  for_each_run(count, count, [&](int64_t begin, int64_t end) {
    const int64_t first = begin * kernels.panel_width;
    if (transposed) {
      return kernels.pack_columns({source.const_data_ptr<float>() + first, inputs_,
                                   std::min(outputs_, end * kernels.panel_width) - first, outputs_},
                                  panels_.data_ptr<float>() + begin * sizes.panel,
                                  scales_.data_ptr<float>() + first);
    }
    pack_dense(kernels, {source.const_data_ptr<float>(), outputs_, inputs_, inputs_}, begin, end,
               panels_.data_ptr<float>(), scales_.data_ptr<float>(), thread_scratch(sizes.scratch));
  });
  scales_ = kernels.has_scales ? scales_.narrow(0, 0, outputs_) : at::Tensor();
}

at::Tensor PackedDense::scale_with(const at::Tensor& scale) const {
  return !scale.defined() ? scales_ : scales_.defined() ? scales_ * scale : scale;
}

at::Tensor PackedDense::run(const at::Tensor& rows, const DenseSteps& steps) const {
  TORCH_CHECK(
      rows.size(-1) == inputs_ && (steps.prologue == RowPrologue::none || inputs_ % kernels_.lanes == 0),
      "rows of shape ", rows.sizes(), " do not suit a weight of ", inputs_, " inputs");
  const at::NoGradGuard no_grad;
  const at::Tensor input = rows.contiguous();
  std::vector<int64_t> shape = rows.sizes().vec();
  shape.back() = outputs_;
  at::Tensor output = reusable_empty(shape);
  Epilogue epilogue{scale_with(steps.scale), steps.bias,
                    steps.residual.defined() ? steps.residual.contiguous() : at::Tensor()};
  if (steps.scale.defined() && steps.bias.defined()) epilogue.bias = steps.bias * steps.scale;
  const simd::Epilogue norm = Epilogue{steps.gain, steps.shift, {}}.for_kernels();
  const DenseSizes sizes(kernels_, inputs_);
  const auto multiply_part = [&](int64_t begin, int64_t end, int64_t first_panel, int64_t end_panel) {
    const int64_t column = first_panel * kernels_.panel_width;
    const auto from = [](const float* values, int64_t offset) {
      return values != nullptr ? values + offset : values;
    };
    const simd::Epilogue whole = epilogue.for_kernels();
    kernels_.multiply({{input.const_data_ptr<float>() + begin * inputs_, end - begin, inputs_, inputs_,
                        steps.prologue, norm.scale, norm.bias},
                       panels() + first_panel * sizes.panel,
                       std::min(outputs_, end_panel * kernels_.panel_width) - column,
                       {from(whole.scale, column), from(whole.bias, column),
                        from(whole.residual, begin * outputs_ + column)},
                       output.data_ptr<float>() + begin * outputs_ + column,
                       outputs_},
                      thread_scratch(sizes.scratch));
  };
  const int64_t count = input.numel() / inputs_;
  const int64_t panels = panels_.size(0);
  // With few rows the time goes into reading the weights, so the threads share those.
  constexpr int64_t few_rows = 24;
  if (count <= few_rows) {
    for_each_run(panels, panels, [&](int64_t begin, int64_t end) { multiply_part(0, count, begin, end); });
  } else {
    for_each_even_run(count, sizes.block,
                      [&](int64_t begin, int64_t end) { multiply_part(begin, end, 0, panels); });
  }
  return output;
}

at::Tensor dense(const at::Tensor& rows, const at::Tensor& weight, const DenseSteps& steps) {
  at::Tensor x = rows;
  if (steps.prologue == RowPrologue::layer_norm)
    x = at::layer_norm(x, x.size(-1), steps.gain, steps.shift, simd::layer_norm_epsilon);
  if (steps.prologue == RowPrologue::softmax) x = x.softmax(-1);
  const simd::DenseKernels* const kernels = dense_kernels_for(x, weight.size(1), weight.size(0));
  const bool fuses_gelu =
      steps.prologue == RowPrologue::gelu && kernels != nullptr && x.size(-1) % kernels->lanes == 0;
  if (steps.prologue == RowPrologue::gelu && !fuses_gelu) x = at::gelu(x);
  if (kernels == nullptr) {
    x = at::linear(x, weight, steps.bias);
    if (steps.scale.defined()) x = x * steps.scale;
    return steps.residual.defined() ? steps.residual + x : x;
  }
  // The weights are far fewer than the outputs.
  const auto scaled = [&](const at::Tensor& part) {
    return !steps.scale.defined() || !part.defined()
               ? part
               : part * (part.dim() == 2 ? steps.scale.unsqueeze(1) : steps.scale);
  };
  return DenseFunction::apply(x, scaled(weight), if_defined(scaled(steps.bias)), if_defined(steps.residual),
                              fuses_gelu ? RowPrologue::gelu : RowPrologue::none);
}

}  // namespace imgnet::kernels
