#include "models/mlp.h"

#include "base/errors.h"

namespace imgnet {
Mlp::Mlp(ImageShape input, int64_t classes, const Options& options)
    : activation_(options.text("activation")), dropout_(options.number("dropout")) {
  auto widths = options["hidden"].get<std::vector<int64_t>>();
  widths.push_back(classes);
  int64_t inputs = input.values();
  for (const int64_t outputs : widths) {
    layers_.push_back(register_module(fmt::format("fc{}", layers_.size() + 1), Layer::linear(inputs, outputs)));
    inputs = outputs;
  }
}

at::Tensor Mlp::forward(const at::Tensor& images) {
  at::Tensor x = images.permute({0, 2, 3, 1}).flatten(1);
  for (const auto& layer : layers_) {
    x = at::linear(x, layer->weight, layer->bias);
    if (layer != layers_.back()) x = x.relu_();
  }
  return x;
}

}  // namespace imgnet
