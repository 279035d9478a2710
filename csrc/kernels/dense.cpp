#include "kernels/dense.h"

#include <torch/csrc/autograd/custom_function.h>

#include <array>
#include <cmath>
#include <numeric>

#include "kernels/dispatch.h"
#include "kernels/packed_conv.h"
#include "kernels/shares.h"
#include "kernels/transpose.h"

namespace imgnet::kernels {
namespace {

// The room that the kernels need for rows of one depth, in floats.
struct DenseSizes {
  DenseSizes(const simd::DenseKernels& kernels, int64_t values)
      : depth(at::divup(values, kernels.lanes) * kernels.lanes),
        panel(depth * kernels.panel_width / kernels.per_lane),
        // Enough rows that reading the panels costs little, and few enough to stay in a cache.
        block(6 * std::clamp<int64_t>(24'000 * kernels.per_lane / depth, 8, 22)),
        scratch((std::max(block, kernels.panel_width) + 1) * (depth + 2 * kernels.lanes)) {}

  int64_t depth, panel, block, scratch;
};

// Packs the panels [begin, end), whose columns are those rows.
void pack_dense(const simd::DenseKernels& kernels, const simd::DenseRows& rows, int64_t begin, int64_t end,
                float* panels, float* scales, float* scratch) {
  for (int64_t panel = begin; panel < end; ++panel) {
    const int64_t first = panel * kernels.panel_width;
    kernels.pack_panel({rows.first + first * rows.stride, std::min(kernels.panel_width, rows.count - first),
                        rows.depth, rows.stride},
                       panels + panel * DenseSizes(kernels, rows.depth).panel, scales + first, scratch);
  }
}

struct DenseFunction : torch::autograd::Function<DenseFunction> {
  using Context = torch::autograd::AutogradContext;
  using Tensors = torch::autograd::variable_list;

  static at::Tensor forward(Context* context, const at::Tensor& rows, const at::Tensor& weight,
                            const at::Tensor& bias) {
    context->save_for_backward({rows, weight});
    context->saved_data["precision"] = static_cast<int64_t>(ScopedProducts::allowed());
    return PackedDense(*dense_kernels_for(rows, weight.size(0)), weight).run(rows, {.bias = bias});
  }

  static Tensors backward(Context* context, const Tensors& gradients) {
    const ScopedProducts as_before(static_cast<Precision>(context->saved_data["precision"].toInt()));
    const Tensors saved = context->get_saved_variables();
    const at::Tensor gradient = gradients[0].flatten(0, -2);
    const auto transposed = [](const at::Tensor& matrix) {
      return swap_outer_axes(*table_for(matrix), matrix);
    };
    const auto product = [&](const at::Tensor& left, const at::Tensor& right) {
      const simd::DenseKernels* const kernels = dense_kernels_for(left, right.size(1));
      return kernels != nullptr ? PackedDense(*kernels, transposed(right)).run(left) : left.mm(right);
    };
    Tensors results(3);
    if (context->needs_input_grad(0)) results[0] = product(gradient, saved[1]).view(saved[0].sizes());
    if (context->needs_input_grad(1)) results[1] = product(transposed(gradient), saved[0].flatten(0, -2));
    if (context->needs_input_grad(2)) results[2] = gradient.sum(0);
    return results;
  }
};

// One head of one image at a time. Its scores never leave the cache.
class HeadAttention {
 public:
  HeadAttention(const simd::DenseKernels& kernels, const at::Tensor& qkv, int64_t heads)
      : kernels_(kernels),
        table_(*table_for(qkv)),
        tokens_(qkv.size(1)),
        width_(qkv.size(2) / 3),
        depth_(width_ / heads),
        keys_(kernels, depth_),
        values_(kernels, tokens_) {}

  void run(const float* queries, float* output) const {
    const int64_t key_panels = at::divup(tokens_, kernels_.panel_width);
    const int64_t value_panels = at::divup(depth_, kernels_.panel_width);
    const int64_t padded = values_.depth;
    const int64_t block = tokens_ <= 2 * values_.block ? values_.block : values_.block / 12 * 6;
    const std::array sizes{key_panels * keys_.panel,
                           key_panels * kernels_.panel_width,
                           value_panels * values_.panel,
                           value_panels * kernels_.panel_width,
                           padded,
                           std::max(block, depth_) * padded,
                           std::max(keys_.scratch, values_.scratch)};
    std::array<float*, sizes.size()> parts{thread_scratch(std::reduce(sizes.begin(), sizes.end()))};
    for (size_t i = 1; i < parts.size(); ++i) parts[i] = parts[i - 1] + sizes[i - 1];
    const auto [keys, key_scales, values, value_scales, mask, scores, scratch] = parts;

    pack_dense(kernels_, {queries + width_, tokens_, depth_, 3 * width_}, 0, key_panels, keys, key_scales,
               scratch);
    for (int64_t i = 0; i < padded; ++i) {
      key_scales[i] /= std::sqrt(static_cast<float>(depth_));
      mask[i] = i < tokens_ ? 0 : -1e30F;
    }
    table_.transpose(queries + 2 * width_, 3 * width_, tokens_, depth_, scores, padded);
    pack_dense(kernels_, {scores, depth_, tokens_, padded}, 0, value_panels, values, value_scales, scratch);
    for (int64_t first = 0; first < tokens_; first += block) {
      const int64_t count = std::min(block, tokens_ - first);
      const simd::DenseRows asking{queries + first * 3 * width_, count, depth_, 3 * width_};
      kernels_.multiply({asking, keys, padded, {key_scales, mask}, scores, padded}, scratch);
      const simd::DenseRows weights{scores, count, padded, padded, RowPrologue::softmax};
      kernels_.multiply({weights, values, depth_, {value_scales}, output + first * width_, width_}, scratch);
    }
  }

 private:
  const simd::DenseKernels& kernels_;
  const simd::Table& table_;
  int64_t tokens_, width_, depth_;
  DenseSizes keys_, values_;
};

}  // namespace

const simd::DenseKernels* dense_kernels_for(const at::Tensor& rows, int64_t outputs) {
  const simd::Table* const table = with_allowed_precision(fp32_table_for(rows, outputs));
  if (table == nullptr) return nullptr;
  return ScopedProducts::allowed() == Precision::int16 ? &table->dense_int16 : &table->dense;
}

PackedDense::PackedDense(const simd::DenseKernels& kernels, const at::Tensor& weight)
    : kernels_(kernels), outputs_(weight.size(0)), inputs_(weight.numel() / outputs_) {
  const at::Tensor source = weight.detach().contiguous();
  const DenseSizes sizes(kernels, inputs_);
  const int64_t count = at::divup(outputs_, kernels.panel_width);
  panels_ = reusable_empty({count, sizes.panel});
  scales_ = at::empty({count * kernels.panel_width}, at::kFloat);
  for_each_run(count, count, [&](int64_t begin, int64_t end) {
    pack_dense(kernels, {source.const_data_ptr<float>(), outputs_, inputs_, inputs_}, begin, end,
               panels_.data_ptr<float>(), scales_.data_ptr<float>(), thread_scratch(sizes.scratch));
  });
  scales_ = scales_.narrow(0, 0, outputs_);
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
  Epilogue epilogue{scales_, steps.bias,
                    steps.residual.defined() ? steps.residual.contiguous() : at::Tensor()};
  if (steps.scale.defined()) epilogue.scale = scales_ * steps.scale;
  if (steps.scale.defined() && steps.bias.defined()) epilogue.bias = steps.bias * steps.scale;
  const simd::Epilogue norm = Epilogue{steps.gain, steps.shift, {}}.for_kernels();
  const DenseSizes sizes(kernels_, inputs_);
  for_each_run(input.numel() / inputs_, sizes.block, [&](int64_t begin, int64_t end) {
    simd::Epilogue own = epilogue.for_kernels();
    if (own.residual != nullptr) own.residual += begin * outputs_;
    const simd::DenseRows left{input.const_data_ptr<float>() + begin * inputs_,
                               end - begin,
                               inputs_,
                               inputs_,
                               steps.prologue,
                               norm.scale,
                               norm.bias};
    kernels_.multiply({left, panels_.const_data_ptr<float>(), outputs_, own,
                       output.data_ptr<float>() + begin * outputs_, outputs_},
                      thread_scratch(sizes.scratch));
  });
  return output;
}

at::Tensor dense(const at::Tensor& rows, const at::Tensor& weight, const DenseSteps& steps) {
  at::Tensor x = rows;
  if (steps.prologue == RowPrologue::layer_norm)
    x = at::layer_norm(x, x.size(-1), steps.gain, steps.shift, simd::layer_norm_epsilon);
  if (steps.prologue == RowPrologue::gelu) x = at::gelu(x);
  if (steps.prologue == RowPrologue::softmax) x = x.softmax(-1);
  x = steps.bias.defined() && dense_kernels_for(x, weight.size(0)) != nullptr
          ? DenseFunction::apply(x, weight, steps.bias)
          : at::linear(x, weight, steps.bias);
  if (steps.scale.defined()) x = x * steps.scale;
  return steps.residual.defined() ? steps.residual + x : x;
}

at::Tensor attention(const at::Tensor& qkv, int64_t heads) {
  const int64_t tokens = qkv.size(1);
  const int64_t width = qkv.size(2) / 3;
  const simd::DenseKernels* const kernels = dense_kernels_for(qkv, width / heads);
  if (kernels == nullptr || qkv.requires_grad()) {
    const auto parts = qkv.unflatten(2, {3, heads, -1}).unbind(2);
    return at::scaled_dot_product_attention(parts[0].transpose(1, 2), parts[1].transpose(1, 2),
                                            parts[2].transpose(1, 2))
        .transpose(1, 2)
        .flatten(2);
  }
  const at::Tensor input = qkv.contiguous();
  at::Tensor output = reusable_empty({qkv.size(0), tokens, width});
  const HeadAttention head(*kernels, input, heads);
  for_each_run(qkv.size(0) * heads, 1, [&](int64_t i, int64_t /*end*/) {
    const int64_t image = i / heads * tokens * width;
    const int64_t column = i % heads * (width / heads);
    head.run(input.const_data_ptr<float>() + 3 * image + column, output.data_ptr<float>() + image + column);
  });
  return output;
}

}  // namespace imgnet::kernels
