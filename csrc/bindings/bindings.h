#pragma once

#include <pybind11/stl/filesystem.h>
#include <torch/csrc/utils/pybind.h>

#include "base/json.h"

namespace imgnet::bindings {

namespace py = pybind11;
using namespace py::literals;
using without_gil = py::call_guard<py::gil_scoped_release>;

void register_base(py::module_& module);
void register_data(py::module_& module);
void register_kernels(py::module_& module);
void register_models(py::module_& module);
void register_inference(py::module_& module);
void register_training(py::module_& module);

// Messages and class names can quote file names, which need not be UTF-8.
inline py::str to_str(const std::string& text) { return py::bytes(text).attr("decode")("utf-8", "replace"); }

}  // namespace imgnet::bindings

namespace pybind11::detail {

template <>
struct type_caster<imgnet::Json> {
  PYBIND11_TYPE_CASTER(imgnet::Json, const_name("Any"));

  bool load(handle source, bool /*convert*/) {
    const object text = module_::import("imgnet._json").attr("to_json")(source);
    value = imgnet::Json::parse(text.cast<std::string>());
    return true;
  }

  static handle cast(const imgnet::Json& json, return_value_policy /*policy*/, handle /*parent*/) {
    return module_::import("json").attr("loads")(imgnet::to_text(json)).release();
  }
};

}  // namespace pybind11::detail
