#include "kernels/inverted_residual.h"

#include "kernels/conv_spec.h"
#include "kernels/dense_layout.h"
#include "kernels/dispatch.h"
#include "kernels/packed_conv.h"
#include "kernels/shares.h"

namespace imgnet::kernels {
namespace {

at::Tensor padded_to(const at::Tensor& matrix, int64_t rows, int64_t columns) {
  return at::constant_pad_nd(matrix, {0, columns - matrix.size(1), 0, rows - matrix.size(0)});
}

int64_t whole_vectors(int64_t count, int64_t lanes) { return at::divup(count, lanes) * lanes; }

}  // namespace

PackedInvertedResidual::Product::Product(const at::Tensor& like, const FoldedLayer& layer, int64_t inputs,
                                         int64_t outputs)
    : matrix(*dense_kernels_for(like, inputs, outputs), padded_to(layer.weight.flatten(1), outputs, inputs)),
      scale_(matrix.scale_with()),
      bias_(padded_to(layer.bias.unsqueeze(0), 1, outputs)) {}

simd::Epilogue PackedInvertedResidual::Product::epilogue(Activation activation, const float* residual) const {
  return {scale_.defined() ? scale_.const_data_ptr<float>() : nullptr, bias_.const_data_ptr<float>(),
          residual, activation};
}

PackedInvertedResidual::PackedInvertedResidual(const at::Tensor& like, const InvertedResidualLayers& layers)
    : inputs_(layers.expansion.weight.defined() ? layers.expansion.weight.size(1)
                                                : layers.filter.weight.size(0)),
      channels_(whole_vectors(layers.filter.weight.size(0), fp32_table_for(like)->lanes)),
      outputs_(layers.projection.weight.size(0)),
      kernel_(layers.filter.weight.size(2)),
      stride_(layers.stride),
      activation_(layers.activation),
      adds_input_(layers.adds_input),
      kernels_(*dense_kernels_for(like, inputs_, channels_)),
      projection_(like, layers.projection, channels_, outputs_),
      taps_(padded_to(layers.filter.weight.flatten(1).t(), kernel_ * kernel_, channels_).contiguous()),
      bias_(padded_to(layers.filter.bias.unsqueeze(0), 1, channels_)) {
  if (layers.expansion.weight.defined()) expansion_.emplace(like, layers.expansion, inputs_, channels_);
  if (!layers.squeeze.weight.defined()) return;
  const ScopedProducts wide_enough(ScopedProducts::allowed_but_int8());
  squeezed_ = layers.squeeze.weight.size(0);
  squeeze_.emplace(like, layers.squeeze, channels_, squeezed_);
  // A hard sigmoid is this line, held between 0 and 1.
  excitation_.emplace(like, FoldedLayer{layers.excitation.weight / 6, layers.excitation.bias / 6 + 0.5},
                      squeezed_, channels_);
}

at::Tensor PackedInvertedResidual::run(const at::Tensor& input) const {
  constexpr auto layout = at::MemoryFormat::ChannelsLast;
  simd::ExpandedConv conv{
      conv_shape(input, {channels_, inputs_, kernel_, kernel_}, {stride_, kernel_ / 2}),
      inputs_,
      expansion_ ? expansion_->matrix.panels() : nullptr,
      expansion_ ? expansion_->epilogue(activation_) : simd::Epilogue{.activation = activation_},
      taps_.const_data_ptr<float>(),
      bias_.const_data_ptr<float>()};
  conv.shape.channels = channels_;
  const at::Tensor pixels = input.contiguous(layout);
  const int64_t count = input.size(0);
  at::Tensor output = reusable_empty({count, outputs_, conv.shape.output_height, conv.shape.output_width},
                                     at::kFloat, layout);
  for (int64_t i = 0; i < count; ++i) {
    const Image image{conv, pixels.const_data_ptr<float>() + i * pixels.numel() / count,
                      output.data_ptr<float>() + i * output.numel() / count};
    squeeze_ ? run_with_gate(image) : run_in_bands(image);
  }
  return output;
}

// Each band of rows goes through the whole block while it is in the second cache.
void PackedInvertedResidual::run_in_bands(const Image& image) const {
  constexpr int64_t most_values = 64'000;
  const simd::ConvShape& shape = image.conv.shape;
  const int64_t line = shape.output_width * channels_;
  const int64_t most_rows = std::max<int64_t>(4, most_values / (line * stride_));
  at::parallel_for(0, shape.output_height, 1, [&](int64_t begin, int64_t end) {
    const int64_t rows = at::divup(end - begin, at::divup(end - begin, most_rows));
    const auto [filtered, scratch] = scratch_parts(std::array{rows * line, scratch_size(image.conv, rows)});
    for (int64_t first = begin; first < end; first += rows) {
      const int64_t count = std::min(rows, end - first);
      kernels_.expand_and_filter(
          image.conv, {image.input, first, first + count, 0, channels_, filtered, nullptr}, scratch);
      project(image, filtered, first * shape.output_width, count * shape.output_width, nullptr, scratch);
    }
  });
}

// The gate needs the whole map's means. Threads share the channels, so the sums do not depend on how many
// they are.
void PackedInvertedResidual::run_with_gate(const Image& image) const {
  const simd::ConvShape& shape = image.conv.shape;
  const int64_t pixels = shape.output_height * shape.output_width;
  const int64_t room = scratch_size(image.conv, shape.output_height);
  const at::Tensor map = reusable_empty({pixels + 1, channels_});
  auto* const filtered = map.data_ptr<float>();
  float* const means = filtered + pixels * channels_;
  at::parallel_for(0, channels_ / kernels_.lanes, 1, [&](int64_t begin, int64_t end) {
    const simd::ExpandedBand band{
        image.input, 0, shape.output_height, begin * kernels_.lanes, end * kernels_.lanes, filtered, means};
    kernels_.expand_and_filter(image.conv, band, thread_scratch(room));
    for (int64_t c = band.first_channel; c < band.end_channel; ++c) means[c] /= static_cast<float>(pixels);
  });
  // Each thread makes the gate, which is quicker than waiting for it.
  at::parallel_for(0, pixels, 1, [&](int64_t begin, int64_t end) {
    const auto [gate, squeezed, scratch] =
        scratch_parts(std::array{channels_, whole_vectors(squeezed_, 16), room});
    squeeze_->matrix.multiply({means, 1, channels_, channels_}, squeeze_->epilogue(Activation::relu),
                              squeezed, scratch);
    excitation_->matrix.multiply({squeezed, 1, squeezed_, squeezed_}, excitation_->epilogue(Activation::relu),
                                 gate, scratch);
    for (int64_t c = 0; c < channels_; ++c) gate[c] = std::min(gate[c], 1.F);
    project(image, filtered + begin * channels_, begin, end - begin, gate, scratch);
  });
}

void PackedInvertedResidual::project(const Image& image, const float* filtered, int64_t first_pixel,
                                     int64_t pixels, const float* gate, float* scratch) const {
  const int64_t block = DenseSizes(projection_.matrix.kernels(), channels_).block;
  for (int64_t done = 0; done < pixels; done += block) {
    const int64_t offset = (first_pixel + done) * outputs_;
    projection_.matrix.multiply(
        {filtered + done * channels_, std::min(block, pixels - done), channels_, channels_,
         gate != nullptr ? RowPrologue::gate : RowPrologue::none, gate},
        projection_.epilogue(Activation::none, adds_input_ ? image.input + offset : nullptr),
        image.output + offset, scratch);
  }
}

// For the ring, and the places and converted values of the pixels that it reads; or else for the projection.
int64_t PackedInvertedResidual::scratch_size(const simd::ExpandedConv& conv, int64_t output_rows) const {
  constexpr int64_t spare_pixels = 16;
  const int64_t width = conv.shape.width;
  const int64_t ring = (kernel_ + at::divup(simd::pixels_expanded_ahead, width) + 1) * (width + kernel_) *
                       kernels_.panel_width;
  const int64_t pixels = (output_rows * stride_ + kernel_) * width + spare_pixels;
  return std::max(ring + pixels * (inputs_ + 4 * kernels_.lanes),
                  DenseSizes(projection_.matrix.kernels(), channels_).scratch);
}

}  // namespace imgnet::kernels
