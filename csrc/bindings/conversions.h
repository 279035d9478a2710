#pragma once

#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include "base/errors.h"
#include "base/files.h"
#include "base/json.h"

// What both extensions need, with nothing of torch.
namespace imgnet::bindings {

namespace py = pybind11;
using namespace py::literals;

// Messages and class names can quote file names, which need not be UTF-8.
inline py::str to_str(const std::string& text) { return py::bytes(text).attr("decode")("utf-8", "replace"); }

inline void raise_error(const char* type, const char* text) {
  py::set_error(py::module_::import("imgnet.errors").attr(type), to_str(text));
}

inline void translate_error(std::exception_ptr thrown) {
  try {
    std::rethrow_exception(std::move(thrown));
  } catch (const Interrupted& error) {
    py::set_error(PyExc_KeyboardInterrupt, to_str(error.what()));
  } catch (const UsageError& error) {
    raise_error("UsageError", error.what());
  } catch (const Error& error) {
    raise_error("ImgnetError", error.what());
  } catch (const fs::filesystem_error& error) {
    raise_error("ImgnetError", error.what());
  }
}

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
