#include "models/precision.h"

#include <ATen/autocast_mode.h>

#include <algorithm>
#include <array>

#include "machine/hardware.h"

namespace imgnet {
namespace {

constexpr std::array<std::string_view, 4> precision_names{"fp32", "bf16", "int16", "int8"};

bool runs_in_kernels(const Model& model, c10::Device device, Precision precision) {
  if (!device.is_cpu() || precision != Precision::bf16) return true;
  // Intel's CPUs owe their speed in bf16 to AMX, which only ATen uses.
  const CpuKernels kernels = model.cpu_kernels();
  return kernels == CpuKernels::any_but_amx ? has_fast_bf16_vectors() || !has_fast_bf16(device)
                                            : kernels >= CpuKernels::bf16;
}

}  // namespace

Precision precision_named(const std::string& name) {
  return static_cast<Precision>(std::ranges::find(precision_names, name) - precision_names.begin());
}

std::string precision_name(Precision precision) {
  return std::string(precision_names.at(static_cast<size_t>(precision)));
}

Precision training_precision(const Model& model, c10::Device device) {
  const CpuKernels kernels = device.is_cpu() ? model.cpu_kernels() : CpuKernels::none;
  if (kernels == CpuKernels::fp32) return Precision::fp32;
  const bool own_bf16 = kernels == CpuKernels::bf16 || kernels == CpuKernels::any;
  if (own_bf16 ? has_fast_bf16_vectors() : has_fast_bf16(device)) return Precision::bf16;
  return kernels >= CpuKernels::any && has_fast_int16() ? Precision::int16 : Precision::fp32;
}

Precision prediction_precision(const Model& model, c10::Device device) {
  const CpuKernels kernels = device.is_cpu() ? model.cpu_kernels() : CpuKernels::none;
  if (kernels < CpuKernels::any || !has_fast_int16()) return Precision::fp32;
  return runs_in_kernels(model, device, Precision::bf16) ? Precision::int16 : Precision::bf16;
}

Precision scoring_precision(const Model& model, c10::Device device, Precision wanted) {
  return device.is_cpu() && model.cpu_kernels() >= CpuKernels::bf16 ? wanted : Precision::fp32;
}

ScopedPrecision::ScopedPrecision(const Model& model, c10::Device device, Precision precision)
    : device_(device.type()),
      was_autocasting_(at::autocast::is_autocast_enabled(device_)),
      previous_type_(at::autocast::get_autocast_dtype(device_)),
      products_(runs_in_kernels(model, device, precision) ? precision : Precision::fp32) {
  at::autocast::set_autocast_enabled(
      device_,
      precision == Precision::bf16 && !(device.is_cpu() && runs_in_kernels(model, device, precision)));
  at::autocast::set_autocast_dtype(device_, at::kBFloat16);
}

ScopedPrecision::~ScopedPrecision() {
  // Its copies of the weights are stale after a step.
  if (at::autocast::is_autocast_enabled(device_)) at::autocast::clear_cache();
  at::autocast::set_autocast_enabled(device_, was_autocasting_);
  at::autocast::set_autocast_dtype(device_, previous_type_);
}

}  // namespace imgnet
