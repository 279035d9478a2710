#include "kernels/conv_spec.h"

#include <ATen/ATen.h>
#include <ATen/core/grad_mode.h>

#include <vector>

namespace imgnet::kernels {
namespace {

constexpr int64_t most_channels = 1 << 14;

}  // namespace

simd::ConvShape conv_shape(const at::Tensor& input, at::IntArrayRef weight_sizes, const ConvSpec& spec) {
  const int64_t kernel = weight_sizes[2];
  const auto outputs = [&](int64_t side) {
    const int64_t room = side + 2 * spec.padding + spec.end_padding - kernel;
    return room < 0 ? 0 : (room / spec.stride + 1) / (spec.pool ? 2 : 1);
  };
  TORCH_CHECK(input.dim() == 4 && input.size(1) == weight_sizes[spec.depthwise ? 0 : 1] &&
                  outputs(input.size(2)) > 0 && outputs(input.size(3)) > 0 &&
                  std::max(input.size(1), weight_sizes[0]) <= most_channels,
              "inputs of shape ", input.sizes(), " do not suit filters of shape ", weight_sizes);
  return {input.size(2),   input.size(3), input.size(1), outputs(input.size(2)), outputs(input.size(3)),
          weight_sizes[0], kernel,        spec.stride,   spec.padding,           spec.pool};
}

at::Tensor conv2d(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias, int64_t stride,
                  int64_t padding, int64_t groups) {
  if (!input.is_cuda() || at::GradMode::is_enabled())
    return at::conv2d(input, weight, bias, stride, padding, 1, groups);
  return at::_convolution(input, weight, bias, {stride, stride}, {padding, padding}, {1, 1},
                          /*transposed=*/false, {0, 0}, groups, /*benchmark=*/false, /*deterministic=*/false,
                          /*cudnn_enabled=*/true, /*allow_tf32=*/false);
}

at::Tensor convolve_with_aten(const at::Tensor& input, const at::Tensor& weight, const ConvSpec& spec) {
  const at::Tensor padded =
      spec.end_padding > 0 ? at::constant_pad_nd(input, {0, spec.end_padding, 0, spec.end_padding}) : input;
  const at::Tensor output =
      kernels::conv2d(padded, weight, {}, spec.stride, spec.padding, spec.depthwise ? weight.size(0) : 1);
  return spec.pool ? at::max_pool2d(output, 2) : output;
}

const float* zero_pixel() {
  static const std::vector<float> zeros(most_channels);
  return zeros.data();
}

}  // namespace imgnet::kernels
