#include "kernels/convolve.h"

#include <torch/csrc/autograd/custom_function.h>

#include "kernels/dispatch.h"
#include "kernels/packed_conv.h"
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

at::Tensor pointwise_backward(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& gradient,
                              const at::Tensor& input_gradient) {
  const auto pixels = [](const at::Tensor& images) {
    return images.permute({0, 2, 3, 1}).view({-1, images.size(1)});
  };
  if (input_gradient.defined()) {
    at::Tensor target = pixels(input_gradient);
    at::mm_out(target, pixels(gradient), weight.flatten(1));
  }
  return pixels(gradient).t().mm(pixels(input)).view(weight.sizes());
}

struct ConvolveFunction : torch::autograd::Function<ConvolveFunction> {
  using Context = torch::autograd::AutogradContext;
  using Tensors = torch::autograd::variable_list;

  static at::Tensor forward(Context* context, const at::Tensor& input, const at::Tensor& weight,
                            const ConvSpec& spec, PackedConv::Choice choice) {
    const PackedConv packed(choice, weight, spec);
    at::Tensor winners;
    at::Tensor output = packed.run(input, {}, &winners);
    context->save_for_backward({input, weight, winners, spec.depthwise ? packed.filters() : at::Tensor()});
    context->saved_data["stride"] = spec.stride;
    context->saved_data["method"] = static_cast<int64_t>(choice.method);
    context->saved_data["table"] = choice.table->name;
    return output;
  }

  static Tensors backward(Context* context, const Tensors& gradients) {
    constexpr auto layout = at::MemoryFormat::ChannelsLast;
    const Tensors saved = context->get_saved_variables();
    const auto& [input, weight, winners, filters] = std::tie(saved[0], saved[1], saved[2], saved[3]);
    const simd::Table& table = *table_named(context->saved_data["table"].toStringRef());
    const auto method = static_cast<Method>(context->saved_data["method"].toInt());
    const ConvSpec spec{context->saved_data["stride"].toInt(), weight.size(2) / 2,
                        method == Method::depthwise, winners.defined()};
    const at::Tensor gradient = gradients[0].contiguous(layout);
    Tensors results(4);
    if (context->needs_input_grad(0) || spec.depthwise)
      results[0] = reusable_empty(input.sizes(), at::kFloat, layout);
    if (method == Method::patches) {
      results[1] = pointwise_backward(input, weight, gradient, results[0]);
      return results;
    }
    const simd::ConvBackward conv{conv_shape(input, weight.sizes(), spec),
                                  input.const_data_ptr<float>(),
                                  spec.depthwise ? filters.const_data_ptr<float>() : nullptr,
                                  zero_pixel(),
                                  gradient.const_data_ptr<float>(),
                                  spec.pool ? winners.const_data_ptr<int32_t>() : nullptr,
                                  results[0].defined() ? results[0].data_ptr<float>() : nullptr,
                                  nullptr};
    results[1] =
        (spec.depthwise ? depthwise_backward : winograd::backward)(table, conv, weight, input.size(0));
    return results;
  }
};

}  // namespace

at::Tensor convolve(const at::Tensor& input, const at::Tensor& weight, const ConvSpec& spec) {
  const auto choice = PackedConv::choose(input, weight, spec);
  const bool pointwise = weight.size(2) == 1 && spec.stride == 1 && spec.padding == 0;
  if (!choice || (choice->method == Method::patches && !pointwise))
    return convolve_with_aten(input, weight, spec);
  return ConvolveFunction::apply(input.contiguous(at::MemoryFormat::ChannelsLast), weight, spec, *choice);
}

}  // namespace imgnet::kernels
