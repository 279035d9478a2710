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

 private:
  py::object module_;
  c10::Device device_ = c10::kCPU;
};

}  // namespace imgnet::bindings
