#include "models/vgg.h"

#include "base/errors.h"
#include "kernels/conv_spec.h"

namespace imgnet {

Vgg::Vgg(ImageShape input, int64_t classes) {
  constexpr int64_t reduction = 32;
  if (input.height < reduction || input.width < reduction) {
    throw UsageError("size {0}x{1} is too small for the VGG-style net, which needs at least {2}x{2}.",
                     input.height, input.width, reduction);
  }
  int64_t width = input.channels;
  int64_t number = 1;
  for (const int depth : {2, 2, 3, 3, 3}) {
    auto& group = groups_.emplace_back();
    for (int i = 0; i < depth; ++i, ++number) {
      group.push_back(
          register_module(fmt::format("conv{}", number), Layer::convolution(width, 10 * number, 3)));
      width = 10 * number;
    }
  }
  width *= (input.height / reduction) * (input.width / reduction);
  for (const int64_t outputs : std::initializer_list<int64_t>{2000, 1000, 100}) {
    dense_.push_back(register_module(fmt::format("fc{}", dense_.size() + 1), Layer::linear(width, outputs)));
    width = outputs;
  }
  add_head("fc4", width, classes);
}

at::Tensor Vgg::forward(const at::Tensor& images) {
  return at::log_softmax(Network::forward(images), 1, at::kFloat);
}

at::Tensor Vgg::features(const at::Tensor& images) {
  at::Tensor x = images;
  for (const auto& group : groups_) {
    for (const auto& layer : group) {
      x = kernels::conv2d(x, layer->weight, layer->bias, 1, 1);
      // ReLU commutes with the pool, and after it has a quarter of the work.
      x = (layer == group.back() ? at::max_pool2d(x, 2) : x).relu_();
    }
  }
  x = x.flatten(1);
  for (const auto& layer : dense_) x = layer->project(x, kernels::relu);
  return x;
}

}  // namespace imgnet
