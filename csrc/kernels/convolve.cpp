#include "kernels/convolve.h"

#include <torch/csrc/autograd/custom_function.h>

#include "kernels/dispatch.h"
#include "kernels/packed_conv.h"
#include "kernels/patch_backward.h"
#include "kernels/shares.h"
#include "kernels/winograd.h"

namespace imgnet::kernels {
namespace {

using Method = PackedConv::Method;

at::Tensor depthwise_backward(const simd::Table& table, simd::ConvBackward conv, const at::Tensor& weight,
                              int64_t images) {
  const at::Tensor taps = sum_of_shares(images, weight.numel(), [&](int64_t begin, int64_t end, float* sum) {
    simd::ConvBackward own = conv;
    own.filter_gradient = sum;
    table.depthwise_backward(own, begin, end, thread_scratch(conv.shape.channels));
  });
  return taps.view({-1, weight.size(0)}).t().reshape(weight.sizes());
}

constexpr auto pixel_order = at::MemoryFormat::ChannelsLast;
using Context = torch::autograd::AutogradContext;
using Tensors = torch::autograd::variable_list;

simd::ConvBackward backward_of(const at::Tensor& input, const at::Tensor& weight, const ConvSpec& spec,
                               const at::Tensor& gradient, const at::Tensor& winners,
                               const at::Tensor& input_gradient) {
  return {conv_shape(input, weight.sizes(), spec),
          input.const_data_ptr<float>(),
          nullptr,
          zero_pixel(),
          gradient.const_data_ptr<float>(),
          spec.pool ? winners.const_data_ptr<int32_t>() : nullptr,
          input_gradient.defined() ? input_gradient.data_ptr<float>() : nullptr,
          nullptr};
}

struct ConvolveFunction : torch::autograd::Function<ConvolveFunction> {
  static at::Tensor forward(Context* context, const at::Tensor& input, const at::Tensor& weight,
                            const ConvSpec& spec, PackedConv::Choice choice) {
    const PackedConv packed(choice, weight, spec);
    PackedConv::Training training;
    at::Tensor output = packed.run(input, {}, &training);
    context->save_for_backward(
        {input, weight, training.winners, spec.depthwise ? packed.filters() : at::Tensor()});
    context->saved_data["stride"] = spec.stride;
    context->saved_data["padding"] = spec.padding;
    context->saved_data["precision"] = static_cast<int64_t>(ScopedProducts::allowed_but_int8());
    context->saved_data["method"] = static_cast<int64_t>(choice.method);
    context->saved_data["table"] = choice.table->name;
    return output;
  }

  static Tensors backward(Context* context, const Tensors& gradients) {
    const Tensors saved = context->get_saved_variables();
    const auto& [input, weight, winners, filters] = std::tie(saved[0], saved[1], saved[2], saved[3]);
    const simd::Table& table = *table_named(context->saved_data["table"].toStringRef());
    const auto method = static_cast<Method>(context->saved_data["method"].toInt());
    const ConvSpec spec{context->saved_data["stride"].toInt(), context->saved_data["padding"].toInt(),
                        method == Method::depthwise, winners.defined()};
    const at::Tensor gradient = gradients[0].contiguous(pixel_order);
    Tensors results(4);
    if (context->needs_input_grad(0) || spec.depthwise)
      results[0] = reusable_empty(input.sizes(), at::kFloat, pixel_order);
    simd::ConvBackward conv = backward_of(input, weight, spec, gradient, winners, results[0]);
    if (spec.depthwise) conv.filters = filters.const_data_ptr();
    const ScopedProducts as_before(static_cast<Precision>(context->saved_data["precision"].toInt()));
    const auto go_back = spec.depthwise               ? depthwise_backward
                         : method == Method::winograd ? winograd::backward
                                                      : backward_by_patches;
    results[1] = go_back(table, conv, weight, input.size(0));
    return results;
  }
};

struct BetweenNormsFunction : torch::autograd::Function<BetweenNormsFunction> {
  using Optional = std::optional<at::Tensor>;

  static int64_t pixels_in(const at::Tensor& images) { return images.numel() / images.size(1); }

  static Tensors forward(Context* context, const at::Tensor& input, const at::Tensor& weight,
                         const Optional& scale, const Optional& bias, Activation activation,
                         const ConvSpec& spec, PackedConv::Choice choice) {
    PackedConv::Training training{{scale.value_or(at::Tensor()), bias.value_or(at::Tensor()), {}, activation},
                                  reusable_empty({input.size(0), 2, weight.size(0)})};
    const at::Tensor output = PackedConv(choice, weight, spec).run(input, {}, &training);
    context->save_for_backward(
        {input, weight, training.prologue.scale, training.prologue.bias, output, training.winners});
    context->saved_data["activation"] = static_cast<int64_t>(activation);
    context->saved_data["table"] = choice.table->name;
    return {output, training.sums.sum(0).div_(pixels_in(output))};
  }

  static Tensors backward(Context* context, const Tensors& gradients) {
    const Tensors saved = context->get_saved_variables();
    const auto& [input, weight, output, winners] = std::tie(saved[0], saved[1], saved[4], saved[5]);
    const Epilogue prologue{
        saved[2], saved[3], {}, static_cast<Activation>(context->saved_data["activation"].toInt())};
    const at::Tensor gradient = gradients[0].contiguous(pixel_order);
    const at::Tensor sum_gradients = gradients[1].contiguous() / pixels_in(output);
    const at::Tensor prologue_sums = reusable_empty({input.size(0), 2, input.size(1)});
    Tensors results(7);
    if (context->needs_input_grad(0) || prologue.scale.defined())
      results[0] = reusable_empty(input.sizes(), at::kFloat, pixel_order);
    simd::ConvBackward conv =
        backward_of(input, weight, {.padding = 1, .pool = winners.defined()}, gradient, winners, results[0]);
    conv.prologue = prologue.for_kernels();
    conv.prologue_sums = prologue_sums.data_ptr<float>();
    conv.output = output.const_data_ptr<float>();
    conv.sum_gradients = sum_gradients.const_data_ptr<float>();
    results[1] = winograd::backward(*table_named(context->saved_data["table"].toStringRef()), conv, weight,
                                    input.size(0));
    if (prologue.scale.defined()) {
      const at::Tensor sums = prologue_sums.sum(0);
      results[2] = sums[1];
      results[3] = sums[0];
    }
    return results;
  }
};

}  // namespace

at::Tensor convolve(const at::Tensor& input, const at::Tensor& weight, const ConvSpec& spec) {
  const auto choice = PackedConv::choose(input, weight, spec);
  const bool pointwise = weight.size(2) == 1 && spec.stride == 1 && spec.padding == 0;
  // Going backward, a patch's values are the outputs.
  const bool covered = choice && spec.end_padding == 0 &&
                       (choice->products == nullptr || pointwise ||
                        dense_kernels_for(input, weight.size(0), weight.numel() / weight.size(0)) != nullptr);
  if (!covered) return convolve_with_aten(input, weight, spec);
  if (choice->method == Method::patches && pointwise)
    return dense(input.permute({0, 2, 3, 1}), weight.flatten(1), {}).permute({0, 3, 1, 2});
  return ConvolveFunction::apply(input.contiguous(pixel_order), weight, spec, *choice);
}

MeasuredOutput convolve_between_norms(const at::Tensor& input, const Epilogue& prologue,
                                      const at::Tensor& weight, const ConvSpec& spec,
                                      PackedConv::Choice choice) {
  const Tensors results =
      BetweenNormsFunction::apply(input.contiguous(pixel_order), weight, if_defined(prologue.scale),
                                  if_defined(prologue.bias), prologue.activation, spec, choice);
  return {results[0], results[1]};
}

}  // namespace imgnet::kernels
