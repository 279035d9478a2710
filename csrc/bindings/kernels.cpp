#include "bindings/bindings.h"
#include "data/preprocessing.h"
#include "kernels/attention.h"
#include "kernels/batch_norm.h"
#include "kernels/conv_pool_relu.h"
#include "kernels/convolve.h"
#include "kernels/dense.h"
#include "kernels/dispatch.h"
#include "kernels/linear.h"
#include "machine/quotas.h"
#include "models/precision.h"
#include "train/planner.h"

namespace imgnet::bindings {

void register_kernels(py::module_& module) {
  py::enum_<kernels::Activation>(module, "Activation")
      .value("none", kernels::Activation::none)
      .value("relu", kernels::Activation::relu)
      .value("hardswish", kernels::Activation::hardswish);
  module.def("instruction_sets", &kernels::instruction_sets);
  module.def("use_instruction_set", &kernels::use_instruction_set, "name"_a);
  module.def("core_quota", &core_quota, "root"_a);
  module.def("memory_quota", &memory_quota, "root"_a);
  module.def("linear", &kernels::linear, "input"_a, "weight"_a, "bias"_a, "slope"_a, without_gil());
  module.def("matrix_product", &kernels::matrix_product, "left"_a, "right"_a, without_gil());
  module.def(
      "batch_norm",
      [](const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias, const at::Tensor& mean,
         const at::Tensor& variance, bool training, kernels::Activation activation) {
        return kernels::batch_norm(input, {weight, bias, mean, variance}, training, 0, activation);
      },
      "input"_a, "weight"_a, "bias"_a, "mean"_a, "variance"_a, "training"_a, "activation"_a, without_gil());
  module.def(
      "conv_pool_relu",
      [](const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias, int64_t stride,
         int64_t height,
         int64_t width) { return kernels::conv_pool_relu(input, weight, bias, stride, height, width); },
      "input"_a, "weight"_a, "bias"_a, "stride"_a, "height"_a, "width"_a, without_gil());
  module.def(
      "augment",
      [](const at::Tensor& pixels, const std::optional<at::Tensor>& boxes, const Json& options) {
        const ImageShape shape{pixels.size(3), pixels.size(1), pixels.size(2)};
        const Preprocessing unit{shape, std::vector(shape.channels, 0.F), std::vector(shape.channels, 1.F)};
        kernels::GatherPlan plan = unit.plan(at::arange(pixels.size(0), at::kLong));
        const at::Tensor moved =
            boxes ? boxes->clone(at::MemoryFormat::Contiguous) : at::empty({pixels.size(0), 0, 4});
        augmentation_of(Options(options))
            .draw(plan, moved.view({pixels.size(0), moved.numel() / 4 / pixels.size(0), 4}), shape, 1);
        return std::pair(kernels::gather_images(pixels.contiguous(), plan), moved);
      },
      "pixels"_a, "boxes"_a, "options"_a);
  module.def(
      "convolve",
      [](const at::Tensor& input, const at::Tensor& weight, int64_t stride, bool depthwise, bool pool,
         bool bf16) {
        const kernels::ScopedProducts products(bf16 ? Precision::bf16 : Precision::fp32);
        return kernels::convolve(input, weight, {stride, weight.size(2) / 2, depthwise, pool});
      },
      "input"_a, "weight"_a, "stride"_a, "depthwise"_a, "pool"_a, "bf16"_a = false, without_gil());
  module.def(
      "dense",
      [](const at::Tensor& rows, const at::Tensor& weight, const at::Tensor& bias,
         const std::string& precision) {
        const kernels::ScopedProducts products(precision_named(precision));
        return kernels::dense(rows, weight, {.bias = bias});
      },
      "rows"_a, "weight"_a, "bias"_a, "precision"_a, without_gil());
  module.def(
      "attention",
      [](const at::Tensor& qkv, int64_t heads, const std::string& precision) {
        const kernels::ScopedProducts products(precision_named(precision));
        return kernels::attention(qkv, heads);
      },
      "qkv"_a, "heads"_a, "precision"_a, without_gil());
  module.def(
      "packed_conv",
      [](const at::Tensor& input, const at::Tensor& weight, int64_t stride, bool depthwise, bool pool,
         const std::optional<at::Tensor>& scale, const std::optional<at::Tensor>& bias,
         const std::optional<at::Tensor>& residual,
         kernels::Activation activation) -> std::optional<at::Tensor> {
        const kernels::ConvSpec spec{stride, weight.size(2) / 2, depthwise, pool};
        const auto choice = kernels::PackedConv::choose(input, weight, spec);
        if (!choice) return {};
        const at::Tensor none;
        return kernels::PackedConv(*choice, weight, spec)
            .run(input, {scale.value_or(none), bias.value_or(none), residual.value_or(none), activation});
      },
      "input"_a, "weight"_a, "stride"_a, "depthwise"_a, "pool"_a, "scale"_a, "bias"_a, "residual"_a,
      "activation"_a, without_gil());
}

}  // namespace imgnet::bindings
