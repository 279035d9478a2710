#include "kernels/packed_conv.h"

#include <numeric>

#include "kernels/dispatch.h"
#include "kernels/shares.h"
#include "kernels/winograd.h"

namespace imgnet::kernels {
namespace {

// Filters x taps to panels x taps x width, padded with zeros.
at::Tensor pack_for_patches(const at::Tensor& weight, int64_t width) {
  const at::Tensor rows = weight.permute({0, 2, 3, 1}).flatten(1);
  const int64_t missing = (width - rows.size(0) % width) % width;
  return (missing > 0 ? at::constant_pad_nd(rows, {0, 0, 0, missing}) : rows)
      .reshape({-1, width, rows.size(1)})
      .transpose(1, 2)
      .contiguous();
}

const float* values_or_null(const at::Tensor& tensor) {
  return tensor.defined() ? tensor.const_data_ptr<float>() : nullptr;
}

}  // namespace

simd::Epilogue Epilogue::for_kernels() const {
  return {values_or_null(scale), values_or_null(bias), values_or_null(residual), activation};
}

std::optional<PackedConv::Choice> PackedConv::choose(const at::Tensor& input, const at::Tensor& weight,
                                                     const ConvSpec& spec) {
  return choose(input, input.requires_grad(), weight, spec);
}

std::optional<PackedConv::Choice> PackedConv::choose(const at::Tensor& input, bool input_learns,
                                                     const at::Tensor& weight, const ConvSpec& spec) {
  const int64_t kernel = weight.size(2);
  const bool keeps_size = spec.padding == kernel / 2 && spec.end_padding == 0;
  const auto with_vectors_of = [&](int64_t channels, Method method) -> std::optional<Choice> {
    const simd::Table* const table = weight.is_cpu() ? fp32_table_for(input, channels) : nullptr;
    return table != nullptr ? std::optional(Choice{table, method}) : std::nullopt;
  };
  if (spec.depthwise) {
    const bool covered = keeps_size && (kernel == 3 || kernel == 5) && spec.stride <= 2 && !spec.pool;
    return covered ? with_vectors_of(weight.size(0), Method::depthwise) : std::nullopt;
  }
  // Transformed filters are four times the size: the widest take longer to read than they save.
  const bool too_wide = !spec.pool && weight.size(0) * weight.size(1) >= int64_t{512} * 512;
  if (kernel == 3 && spec.stride == 1 && keeps_size && !too_wide) {
    // Inputs that are only read need not end on a whole vector.
    const bool only_read = !input_learns && weight.size(1) >= 16 && weight.size(1) % 4 == 0;
    const int64_t written = only_read ? weight.size(0) : std::gcd(weight.size(0), weight.size(1));
    if (const auto choice = with_vectors_of(written, Method::winograd))
      return Choice{with_allowed_precision(choice->table), Method::winograd};
  }
  return spec.pool || (kernel == 1 && spec.end_padding > 0)
             ? std::nullopt
             : with_vectors_of(weight.size(0), Method::patches);
}

PackedConv::PackedConv(Choice choice, const at::Tensor& weight, const ConvSpec& spec)
    : choice_(choice), spec_(spec), weight_sizes_(weight.sizes().vec()) {
  const at::NoGradGuard no_grad;
  if (choice.method == Method::patches) filters_ = pack_for_patches(weight, choice.table->panel_width);
  if (choice.method == Method::depthwise) filters_ = weight.flatten(1).t().contiguous();
  if (choice.method == Method::winograd) filters_ = winograd::pack(*choice.table, weight);
}

at::Tensor PackedConv::run(const at::Tensor& input, Epilogue epilogue, Training* training) const {
  constexpr auto layout = at::MemoryFormat::ChannelsLast;
  const simd::ConvShape shape = conv_shape(input, weight_sizes_, spec_);
  const int64_t images = input.size(0);
  const at::Tensor pixels = input.contiguous(layout);
  at::Tensor output =
      reusable_empty({images, shape.filters, shape.output_height, shape.output_width}, at::kFloat, layout);
  if (epilogue.residual.defined()) {
    TORCH_CHECK(epilogue.residual.sizes() == output.sizes(), "the residual has another shape");
    epilogue.residual = epilogue.residual.contiguous(layout);
  }
  simd::ConvForward conv{shape,        pixels.const_data_ptr<float>(), filters_.const_data_ptr(),
                         zero_pixel(), epilogue.for_kernels(),         output.data_ptr<float>(),
                         nullptr};
  if (training != nullptr) {
    conv.prologue = training->prologue.for_kernels();
    if (training->sums.defined()) conv.sums = training->sums.data_ptr<float>();
    if (spec_.pool) {
      training->winners = reusable_empty({images, winograd::winner_count(shape)}, at::kInt);
      conv.winners = training->winners.data_ptr<int32_t>();
    }
  }

  const simd::Table& table = *choice_.table;
  const int64_t rows = images * shape.output_height;
  if (choice_.method == Method::winograd) {
    winograd::forward(table, conv, images);
  } else if (choice_.method == Method::depthwise) {
    for_each_run(rows, rows, [&](int64_t begin, int64_t end) {
      table.depthwise(conv, begin, end, thread_scratch(shape.channels));
    });
  } else {
    // A run's patches and outputs stay in the second cache.
    const int64_t depth = shape.kernel * shape.kernel * shape.channels;
    const int64_t longest = 6 * std::clamp<int64_t>(8000 / depth, 9, 17);
    for_each_run(rows * shape.output_width, longest, [&](int64_t begin, int64_t end) {
      table.patch_conv(conv, begin, end, thread_scratch(longest * depth + table.lanes));
    });
  }
  return output;
}

}  // namespace imgnet::kernels
