#include "kernels/packed_conv.h"

#include <numeric>

#include "kernels/dense_layout.h"
#include "kernels/dispatch.h"
#include "kernels/shares.h"
#include "kernels/winograd.h"

namespace imgnet::kernels {
namespace {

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
  const simd::DenseKernels* const products =
      dense_kernels_for(input, weight.numel() / weight.size(0), weight.size(0));
  if (spec.pool || (kernel == 1 && spec.end_padding > 0) || !weight.is_cpu() || products == nullptr)
    return {};
  const bool thin = kernel > 1 && weight.size(1) <= 4;
  if (!thin) return Choice{fp32_table_for(input), Method::patches, products};
  // In fp32 the patches are read where they lie, which is quicker unless there are many filters.
  constexpr int64_t many_filters = 64;
  const ScopedProducts quickest(weight.size(0) < many_filters ? Precision::fp32
                                                              : ScopedProducts::allowed_but_int8());
  return Choice{fp32_table_for(input), Method::strips,
                dense_kernels_for(input, weight.numel() / weight.size(0), weight.size(0))};
}

PackedConv::PackedConv(Choice choice, const at::Tensor& weight, const ConvSpec& spec)
    : choice_(choice), spec_(spec), weight_sizes_(weight.sizes().vec()) {
  const at::NoGradGuard no_grad;
  if (choice.method == Method::patches)
    matrix_.emplace(*choice.products, weight.permute({0, 2, 3, 1}).flatten(1));
  if (choice.method == Method::strips)
    matrix_.emplace(*choice.products, weight.permute({0, 3, 2, 1}).flatten(1));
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
  if (matrix_) epilogue.scale = matrix_->scale_with(epilogue.scale);
  simd::ConvForward conv{
      shape,        pixels.const_data_ptr<float>(), matrix_ ? nullptr : filters_.const_data_ptr(),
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
  } else if (choice_.method == Method::strips) {
    multiply_strips(conv, rows);
  } else {
    multiply_patches(conv, rows * shape.output_width);
  }
  return output;
}

void PackedConv::multiply_patches(const simd::ConvForward& conv, int64_t pixels) const {
  const simd::ConvShape& shape = conv.shape;
  const bool pointwise = shape.kernel == 1 && shape.stride == 1 && shape.padding == 0;
  const int64_t depth = shape.kernel * shape.kernel * shape.channels;
  const DenseSizes sizes(*choice_.products, depth);
  for_each_even_run(pixels, sizes.block, [&](int64_t begin, int64_t end) {
    const auto [patches, scratch] =
        scratch_parts(std::array{pointwise ? 0 : (sizes.block + 4) * sizes.depth, sizes.scratch});
    if (!pointwise) choice_.table->copy_patches(shape, conv.input, begin, end, patches);
    multiply_rows(conv, {pointwise ? conv.input + begin * depth : patches, end - begin, depth, depth}, begin,
                  scratch);
  });
}

void PackedConv::multiply_strips(const simd::ConvForward& conv, int64_t rows) const {
  const simd::ConvShape& shape = conv.shape;
  const int64_t column = shape.kernel * shape.channels;
  const DenseSizes sizes(*choice_.products, shape.kernel * column);
  for_each_run(rows, 1, [&](int64_t row, int64_t /*end*/) {
    const auto [scratch, strip] = scratch_parts(
        std::array{sizes.scratch, (shape.output_width * shape.stride + shape.kernel + 2) * column});
    choice_.table->interleave_lines(
        shape, conv.input + row / shape.output_height * shape.height * shape.width * shape.channels,
        row % shape.output_height, strip);
    for (int64_t x = 0; x < shape.output_width; x += sizes.block) {
      multiply_rows(conv,
                    {strip + x * shape.stride * column, std::min(sizes.block, shape.output_width - x),
                     shape.kernel * column, shape.stride * column},
                    row * shape.output_width + x, scratch);
    }
  });
}

void PackedConv::multiply_rows(const simd::ConvForward& conv, const simd::DenseRows& patches,
                               int64_t first_pixel, float* scratch) const {
  simd::Epilogue epilogue = conv.epilogue;
  if (epilogue.residual != nullptr) epilogue.residual += first_pixel * conv.shape.filters;
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): both of its callers' methods have one
  matrix_->multiply(patches, epilogue, conv.output + first_pixel * conv.shape.filters, scratch);
}

}  // namespace imgnet::kernels
