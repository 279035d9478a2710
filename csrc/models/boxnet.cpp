#include "models/boxnet.h"

#include "base/errors.h"
#include "kernels/conv_pool_relu.h"

namespace imgnet {
namespace {

constexpr int64_t reader_side = 48;

}  // namespace

BoxNet::BoxNet(ImageShape input, int64_t classes)
    : SingleObjectDetector(reader_side),
      locator_(add_tower("locator", input, {{16, 4, 4}, {32, 3, 1}, {32, 3, 1}, {64, 3, 1}}, 4)),
      reader_(add_tower("reader", {input.channels, reader_side, reader_side},
                        {{32, 3, 1}, {48, 3, 1}, {96, 3, 1}}, classes)) {}

BoxNet::Tower BoxNet::add_tower(const std::string& name, ImageShape input,
                                const std::vector<Convolution>& convolutions, int64_t outputs) {
  constexpr int64_t inner_width = 256;
  Tower tower;
  ImageShape shape = input;
  for (const auto [filters, kernel, stride] : convolutions) {
    tower.convolutions.emplace_back(add(fmt::format("{}.conv{}", name, tower.convolutions.size() + 1),
                                        Layer::convolution(shape.channels, filters, kernel)),
                                    stride);
    shape = {filters, kernels::conv_pool_outputs(shape.height, kernel, stride),
             kernels::conv_pool_outputs(shape.width, kernel, stride)};
  }
  if (shape.values() == 0) {
    throw UsageError("size {}x{} is too small for the BoxNet, which needs at least 176x176.", input.height,
                     input.width);
  }
  tower.inner = add(name + ".inner", Layer::linear(shape.values(), inner_width));
  tower.output = add(name + ".output", Layer::linear(inner_width, outputs));
  return tower;
}

at::Tensor BoxNet::Tower::operator()(at::Tensor x) const {
  for (const auto& [layer, stride] : convolutions) {
    const auto side = [&](int64_t axis) {
      return kernels::conv_pool_outputs(x.size(axis), layer->weight.size(2), stride);
    };
    x = kernels::conv_pool_relu(x, layer->weight, layer->bias, stride, side(2), side(3));
  }
  return output->project(inner->project(x.flatten(1), kernels::relu));
}

Outputs BoxNet::locate(const at::Tensor& images) {
  return {.boxes = locator_(images).to(at::kFloat).sigmoid().unsqueeze(1)};
}

}  // namespace imgnet
