#include "bindings/python_model.h"

#include "base/errors.h"

namespace imgnet::bindings {

PythonModel::~PythonModel() {
  const HeldGil gil;
  Py_XDECREF(module_.release().ptr());
}

at::Tensor PythonModel::forward(const at::Tensor& images) {
  // Plain PyTorch code calls view(), which channels-last memory would break.
  const at::Tensor contiguous = images.contiguous();
  const HeldGil gil;
  const py::object scores = module_(contiguous);
  if (!py::isinstance(scores, py::module_::import("torch").attr("Tensor"))) {
    throw UsageError("the model must return a tensor of logits, not a {}.", Py_TYPE(scores.ptr())->tp_name);
  }
  return scores.cast<at::Tensor>();
}

void PythonModel::reseed(uint64_t seed) {
  at::Generator generator = at::globalContext().defaultGenerator(device_);
  const std::scoped_lock lock(generator.mutex());
  generator.set_current_seed(seed);
}

NamedTensors PythonModel::state() const {
  const HeldGil gil;
  return module_.attr("state_dict")("keep_vars"_a = true).cast<NamedTensors>();
}

void PythonModel::train(bool on) {
  const HeldGil gil;
  module_.attr("train")(on);
}

void PythonModel::to(c10::Device device, bool /*non_blocking*/) {
  const HeldGil gil;
  module_.attr("to")(device.str());
  device_ = device;
}

std::vector<int64_t> TimmBackbone::feature_widths() const {
  const HeldGil gil;
  return python_module().attr("feature_widths").cast<std::vector<int64_t>>();
}

NamedTensors TimmBackbone::starting_state(NamedTensors source) const {
  const HeldGil gil;
  return python_module().attr("starting_state")(source).cast<NamedTensors>();
}

void TimmBackbone::freeze(int64_t stages) {
  const HeldGil gil;
  python_module().attr("freeze")(stages);
}

}  // namespace imgnet::bindings
