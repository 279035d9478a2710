#include "bindings/bindings.h"

PYBIND11_MODULE(_core, module) {
  using namespace imgnet::bindings;
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      translate_error(std::move(thrown));
    } catch (const c10::Error& error) {
      raise_error("ImgnetError", error.what_without_backtrace());
    }
  });
  register_data(module);
  register_kernels(module);
  register_models(module);
  register_inference(module);
  register_training(module);
}
