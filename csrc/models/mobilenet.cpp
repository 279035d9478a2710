#include "models/mobilenet.h"

#include <fmt/format.h>

#include "models/dense_unit.h"
#include "models/inverted_residual.h"

namespace imgnet {

using kernels::Activation;

struct MobileNetV3::BlockShape {
  int64_t kernel, stride, expanded, squeezed, outputs;
  Activation activation;
};

namespace {

const std::vector<std::vector<MobileNetV3::BlockShape>>& mobilenet_stages() {
  constexpr Activation relu = Activation::relu;
  constexpr Activation swish = Activation::hardswish;
  static const std::vector<std::vector<MobileNetV3::BlockShape>> stages{
      {{3, 2, 64, 0, 24, relu}, {3, 1, 72, 0, 24, relu}},
      {{5, 2, 72, 24, 40, relu}, {5, 1, 120, 32, 40, relu}, {5, 1, 120, 32, 40, relu}},
      {{3, 2, 240, 0, 80, swish},
       {3, 1, 200, 0, 80, swish},
       {3, 1, 184, 0, 80, swish},
       {3, 1, 184, 0, 80, swish}},
      {{3, 1, 480, 120, 112, swish}, {3, 1, 672, 168, 112, swish}},
      {{5, 2, 672, 168, 160, swish}, {5, 1, 960, 240, 160, swish}, {5, 1, 960, 240, 160, swish}}};
  return stages;
}

}  // namespace

MobileNetV3::MobileNetV3(ImageShape input, int64_t classes) {
  int64_t width = 16;
  begin_stage({width, 2});
  add_block(add_unit("conv_stem", "bn1", {input.channels, width, 3, {.stride = 2}, Activation::hardswish}));
  const ConvUnit spread = add_unit("blocks.0.0.conv_dw", "blocks.0.0.bn1",
                                   {width, width, 3, {.depthwise = true}, Activation::relu});
  const ConvUnit mix =
      add_unit("blocks.0.0.conv_pw", "blocks.0.0.bn2", {width, width, 1, {}, Activation::none});
  add_block(InvertedResidual({{}, spread, nullptr, nullptr, mix, 1, Activation::relu, true}));

  for (int stage = 1; const auto& shapes : mobilenet_stages()) {
    begin_stage({shapes.back().outputs, stages().back().stride * shapes.front().stride});
    for (int block = 0; const BlockShape& shape : shapes) {
      add_inverted_residual(fmt::format("blocks.{}.{}.", stage, block++), width, shape);
      width = shape.outputs;
    }
    ++stage;
  }

  if (classes == 0) return;
  begin_stage({960, stages().back().stride});
  add_block(add_unit("blocks.6.0.conv", "blocks.6.0.bn1", {width, 960, 1, {}, Activation::hardswish}));
  const DenseUnit widen(add_part("conv_head", Layer::convolution(960, 1280, 1)));
  set_pool([=](const at::Tensor& x) { return at::hardswish(widen(x.mean({2, 3}))); }, 1280);
  add_head("classifier", 1280, classes);
}

void MobileNetV3::add_inverted_residual(const std::string& name, int64_t inputs, const BlockShape& shape) {
  const int64_t wide = shape.expanded;
  const ConvUnit expand = add_unit(name + "conv_pw", name + "bn1", {inputs, wide, 1, {}, shape.activation});
  const ConvUnit spread =
      add_unit(name + "conv_dw", name + "bn2",
               {wide, wide, shape.kernel, {.stride = shape.stride, .depthwise = true}, shape.activation});
  const auto gate_layer = [&](const char* part, int64_t from, int64_t to) {
    return shape.squeezed > 0 ? add_part(name + part, Layer::convolution(from, to, 1)) : nullptr;
  };
  const auto squeeze = gate_layer("se.conv_reduce", wide, shape.squeezed);
  const auto excitation = gate_layer("se.conv_expand", shape.squeezed, wide);
  const ConvUnit project =
      add_unit(name + "conv_pwl", name + "bn3", {wide, shape.outputs, 1, {}, Activation::none});
  add_block(InvertedResidual({expand, spread, squeeze, excitation, project, shape.stride, shape.activation,
                              shape.stride == 1 && inputs == shape.outputs}));
}

}  // namespace imgnet
