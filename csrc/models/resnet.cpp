#include "models/resnet.h"

#include <fmt/format.h>

#include <array>

namespace imgnet {

ResNet::ResNet(ImageShape input, int64_t classes, int layers) {
  constexpr auto relu = kernels::Activation::relu;
  const bool bottleneck = layers == 50;
  int64_t width = 64;
  begin_stage({width, 4});
  add_block(add_unit("conv1", "bn1", {input.channels, width, 7, {.stride = 2}, relu}));
  add_block([](const at::Tensor& x) { return at::max_pool2d(x, 3, 2, 1); });

  for (int stage = 0; const int blocks : bottleneck ? std::array{3, 4, 6, 3} : std::array{2, 2, 2, 2}) {
    const int64_t inner = 64 << stage;
    begin_stage({bottleneck ? 4 * inner : inner, 4 << stage++});
    for (int block = 0; block < blocks; ++block) {
      const kernels::ConvSpec strided{.stride = stage > 1 && block == 0 ? 2 : 1};
      std::vector<UnitShape> shapes{{width, inner, 3, strided, relu}, {inner, inner, 3, {}, relu}};
      if (bottleneck)
        shapes = {
            {width, inner, 1, {}, relu}, {inner, inner, 3, strided, relu}, {inner, 4 * inner, 1, {}, relu}};
      add_residual(fmt::format("layer{}.{}.", stage, block), shapes);
      width = shapes.back().outputs;
    }
  }
  if (classes == 0) return;
  set_pool([](const at::Tensor& x) { return x.mean({2, 3}); });
  add_head("fc", width, classes);
}

void ResNet::add_residual(const std::string& name, const std::vector<UnitShape>& shapes) {
  std::vector<ConvUnit> units;
  UnitShape whole{shapes.front().inputs, shapes.back().outputs, 1, {}, kernels::Activation::none};
  for (const UnitShape& shape : shapes) {
    const size_t number = units.size() + 1;
    units.push_back(
        add_unit(fmt::format("{}conv{}", name, number), fmt::format("{}bn{}", name, number), shape));
    whole.spec.stride *= shape.spec.stride;
  }
  Block shortcut = std::identity();
  if (whole.inputs != whole.outputs) shortcut = add_unit(name + "downsample.0", name + "downsample.1", whole);
  add_block([=](const at::Tensor& input) {
    at::Tensor x = input;
    for (size_t i = 0; i + 1 < units.size(); ++i) x = units[i](x);
    return units.back()(x, shortcut(input));
  });
}

}  // namespace imgnet
