#pragma once

#include "bindings/bindings.h"
#include "models/model.h"

namespace imgnet::bindings {

// A torch.nn.Module as a Model. Only its forward pass holds the GIL.
class PythonModel : public Model {
 public:
  explicit PythonModel(py::object module) : module_(std::move(module)) {}
  PythonModel(const PythonModel&) = delete;
  PythonModel& operator=(const PythonModel&) = delete;
  ~PythonModel() override;

  at::Tensor forward(const at::Tensor& images) override;
  void reseed(uint64_t seed) override;
  NamedTensors state() const override;
  void train(bool on) override;
  using Model::to;
  void to(c10::Device device, bool non_blocking) override;

 protected:
  const py::object& python_module() const { return module_; }

 private:
  py::object module_;
  c10::Device device_ = c10::kCPU;
};

// One of timm's models without its head, as imgnet.twins.pretrained.TimmBackbone holds it.
class TimmBackbone : public PythonModel {
 public:
  using PythonModel::PythonModel;

  at::Tensor features(const at::Tensor& images) override { return forward(images); }
  std::vector<int64_t> feature_widths() const override;
  NamedTensors starting_state(NamedTensors source) const override;
  void freeze(int64_t stages) override;
};

}  // namespace imgnet::bindings
