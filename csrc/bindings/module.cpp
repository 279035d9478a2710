#include "bindings/bindings.h"

PYBIND11_MODULE(_core, module) {
  using namespace imgnet::bindings;
  register_base(module);
  register_data(module);
  register_kernels(module);
  register_models(module);
  register_inference(module);
  register_training(module);
}
