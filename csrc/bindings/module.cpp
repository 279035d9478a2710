#include "bindings/bindings.h"
#include "machine/fork.h"
#include "machine/memory.h"

PYBIND11_MODULE(_core, module) {
  using namespace imgnet::bindings;
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      translate_error(std::move(thrown));
    } catch (const c10::Error& error) {
      raise_error("ImgnetError", imgnet::explain(error).c_str());
    } catch (const std::bad_alloc& error) {
      raise_error("ImgnetError", imgnet::explain(error).c_str());
    }
  });
  imgnet::prepare_for_forks();
  prepare_for_exit();
  register_data(module);
  register_readers(module);
  register_kernels(module);
  register_models(module);
  register_inference(module);
  register_training(module);
}
