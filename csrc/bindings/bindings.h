#pragma once

#include <torch/csrc/utils/pybind.h>

#include "bindings/conversions.h"
#include "bindings/gil.h"

namespace imgnet::bindings {

void register_data(py::module_& module);
void register_readers(py::module_& module);
void register_kernels(py::module_& module);
void register_models(py::module_& module);
void register_inference(py::module_& module);
void register_training(py::module_& module);

}  // namespace imgnet::bindings
