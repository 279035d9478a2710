#include "kernels/batch_norm.h"

#include <torch/csrc/autograd/custom_function.h>

#include "kernels/dispatch.h"
#include "kernels/shares.h"

namespace imgnet::kernels {
namespace {

// The means of Table::norm_sums' two rows. Floats add up short runs only, so large batches lose no precision.
at::Tensor norm_means(const simd::Table& table, const simd::NormRows& rows, int64_t count) {
  constexpr int64_t run = 512;
  const at::Tensor sums = reusable_empty({at::divup(count, run), 2, rows.channels});
  auto* const values = sums.data_ptr<float>();
  for_each_run(sums.size(0), 1, [&](int64_t i, int64_t /*end*/) {
    table.norm_sums(rows, i * run, std::min(count, (i + 1) * run), values + i * 2 * rows.channels);
  });
  return sums.sum(0).div_(count);
}

struct BatchNormFunction : torch::autograd::Function<BatchNormFunction> {
  using Context = torch::autograd::AutogradContext;
  using Tensors = torch::autograd::variable_list;

  static at::Tensor forward(Context* context, const at::Tensor& input, const at::Tensor& weight,
                            const at::Tensor& bias, const NormTensors& running, bool training,
                            double momentum, Activation activation, const simd::Table* table) {
    const int64_t channels = input.size(1);
    const int64_t count = input.numel() / channels;
    simd::NormRows rows{channels, input.const_data_ptr<float>(), nullptr, {}, nullptr};
    NormTensors norm{weight, bias, running.mean, running.variance};
    if (training) {
      // A few pixels give a centre near enough to the mean.
      const at::Tensor centre = input.permute({0, 2, 3, 1})
                                    .view({count, channels})
                                    .slice(0, 0, count, at::divup(count, 15))
                                    .mean(0);
      rows.centre = centre.const_data_ptr<float>();
      const at::Tensor moments = norm_means(*table, rows, count);
      norm.mean = centre + moments[0];
      norm.variance = (moments[1] - moments[0].square()).clamp_min_(0);
      track_statistics(running, norm, count, momentum);
    }
    const auto [scale, shift] = as_scale_and_bias(norm);
    rows.epilogue = {scale.const_data_ptr<float>(), shift.const_data_ptr<float>(), nullptr, activation};
    at::Tensor output = reusable_empty(input.sizes(), at::kFloat, at::MemoryFormat::ChannelsLast);
    auto* const values = output.data_ptr<float>();
    for_each_run(count, count,
                 [&](int64_t begin, int64_t end) { table->norm_forward(rows, begin, end, values); });

    context->save_for_backward({input, norm.mean, (norm.variance + norm_epsilon).rsqrt_(), scale, shift});
    context->saved_data["training"] = training;
    context->saved_data["activation"] = static_cast<int64_t>(activation);
    context->saved_data["table"] = table->name;
    return output;
  }

  static Tensors backward(Context* context, const Tensors& gradients) {
    const Tensors saved = context->get_saved_variables();
    const auto& [input, mean, sharpness, scale, shift] =
        std::tie(saved[0], saved[1], saved[2], saved[3], saved[4]);
    const simd::Table& table = *table_named(context->saved_data["table"].toStringRef());
    const at::Tensor gradient = gradients[0].contiguous(at::MemoryFormat::ChannelsLast);
    const int64_t count = input.numel() / input.size(1);
    const simd::NormRows rows{input.size(1),
                              input.const_data_ptr<float>(),
                              mean.const_data_ptr<float>(),
                              {scale.const_data_ptr<float>(), shift.const_data_ptr<float>(), nullptr,
                               static_cast<Activation>(context->saved_data["activation"].toInt())},
                              gradient.const_data_ptr<float>()};
    const at::Tensor means = norm_means(table, rows, count);
    Tensors results(8);
    results[0] = reusable_empty(input.sizes(), at::kFloat, at::MemoryFormat::ChannelsLast);
    results[1] = means[1] * sharpness * count;
    results[2] = means[0] * count;
    // What flows back through the batch's mean and variance.
    context->saved_data["training"].toBool() ? means[1].mul_(sharpness.square()) : means.zero_();
    const auto* const shifts = means.const_data_ptr<float>();
    auto* const values = results[0].data_ptr<float>();
    for_each_run(count, count,
                 [&](int64_t begin, int64_t end) { table.norm_backward(rows, shifts, begin, end, values); });
    return results;
  }
};

}  // namespace

at::Tensor batch_norm(const at::Tensor& input, const NormTensors& norm, bool training, double momentum,
                      Activation activation) {
  const bool suits =
      input.dim() == 4 && input.size(1) == norm.weight.numel() && input.numel() > input.size(1);
  const simd::Table* const table =
      suits && norm.weight.is_cpu() ? fp32_table_for(input, input.size(1)) : nullptr;
  if (table == nullptr) {
    return activate(at::batch_norm(input, norm.weight, norm.bias, norm.mean, norm.variance, training,
                                   momentum, norm_epsilon, /*cudnn_enabled=*/true),
                    activation);
  }
  return BatchNormFunction::apply(input.contiguous(at::MemoryFormat::ChannelsLast), norm.weight, norm.bias,
                                  norm, training, momentum, activation, table);
}

void track_statistics(const NormTensors& running, const NormTensors& batch, int64_t count, double momentum) {
  const at::NoGradGuard no_grad;
  running.mean.lerp_(batch.mean, momentum);
  running.variance.lerp_(batch.variance * (static_cast<double>(count) / static_cast<double>(count - 1)),
                         momentum);
}

std::pair<at::Tensor, at::Tensor> as_scale_and_bias(const NormTensors& norm) {
  const at::Tensor scale = norm.weight * (norm.variance + norm_epsilon).rsqrt_();
  return {scale, norm.bias - norm.mean * scale};
}

}  // namespace imgnet::kernels
