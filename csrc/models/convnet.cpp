#include "models/convnet.h"

#include "base/errors.h"

namespace imgnet {
namespace {

constexpr int64_t conv_stride = 2;
constexpr int64_t first_kernel = 5;
constexpr int64_t first_filters = 50;
constexpr int64_t second_kernel = 7;
constexpr int64_t second_filters = 100;

constexpr int64_t final_side(int64_t pixels) {
  return kernels::conv_pool_outputs(kernels::conv_pool_outputs(pixels, first_kernel, conv_stride),
                                    second_kernel, conv_stride);
}

// The second stage rounds down, so it reads only this much of the first's output: 13 of 15 at 64 pixels.
constexpr int64_t middle_side(int64_t final) {
  return kernels::conv_pool_inputs(final, second_kernel, conv_stride);
}

}  // namespace

ConvNet::ConvNet(ImageShape input, int64_t classes)
    : conv1_(register_module("conv1", Layer::convolution(input.channels, first_filters, first_kernel))),
      conv2_(register_module("conv2", Layer::convolution(first_filters, second_filters, second_kernel))),
      fc1_(register_module("fc1", Layer::linear(get_output_shape(input), 120))),
      fc2_(register_module("fc2", Layer::linear(120, 100))) {
  add_head("fc3", 100, classes);
}

at::Tensor ConvNet::forward(const at::Tensor& images) {
  return at::log_softmax(Network::forward(images), 1, at::kFloat);
}

at::Tensor ConvNet::features(const at::Tensor& images) {
  const int64_t height = final_side(images.size(2));
  const int64_t width = final_side(images.size(3));
  at::Tensor x = kernels::conv_pool_relu(images, conv1_->weight, conv1_->bias, conv_stride,
                                         middle_side(height), middle_side(width), &packed1_);
  x = kernels::conv_pool_relu(x, conv2_->weight, conv2_->bias, conv_stride, height, width, &packed2_);
  x = fc1_->project(x.flatten(1), kernels::relu);
  return fc2_->project(x, kernels::relu);
}

int64_t ConvNet::get_output_shape(ImageShape input) {
  constexpr int64_t smallest = kernels::conv_pool_inputs(middle_side(1), first_kernel, conv_stride);
  if (input.height < smallest || input.width < smallest) {
    throw UsageError("size {0}x{1} is too small for the ConvNet, which needs at least {2}x{2}.", input.height,
                     input.width, smallest);
  }
  return second_filters * final_side(input.height) * final_side(input.width);
}

}  // namespace imgnet
