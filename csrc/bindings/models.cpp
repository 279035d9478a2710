#include "bindings/python_model.h"
#include "models/convnet.h"
#include "models/registry.h"

namespace imgnet::bindings {

void register_models(py::module_& module) {
  py::class_<Model, std::shared_ptr<Model>>(module, "Model")
      .def("forward", &Model::forward, "images"_a, without_gil())
      .def("predict", &Model::predict, "images"_a, without_gil())
      .def("trace", &Model::trace, "images"_a, without_gil())
      .def("is_training", [](const Model& self) { return self.is_training(); })
      .def("state", &Model::state)
      .def("load_state", &Model::load_state, "tensors"_a)
      .def("initialize", &Model::initialize, "scheme"_a, "seed"_a)
      .def("reseed", &Model::reseed, "seed"_a)
      .def(
          "train", [](Model& self, bool on) { self.train(on); }, "on"_a)
      .def("to", [](Model& self, const std::string& device) { self.to(c10::Device(device)); }, "device"_a);

  module.def(
      "make_model",
      [](const Json& options, int64_t channels, int64_t height, int64_t width, int64_t classes) {
        return make_model(Options(options), {channels, height, width}, classes);
      },
      "options"_a, "channels"_a, "height"_a, "width"_a, "classes"_a);
  provide_timm_models([](const std::string& name, ImageShape input) {
    const HeldGil gil;
    return std::make_shared<TimmBackbone>(
        py::module_::import("imgnet.twins.pretrained")
            .attr("TimmBackbone")(name, input.channels, input.height, input.width));
  });
  module.def("usual_weights", &usual_weights);
  module.def(
      "wrap_module",
      [](py::object torch_module) -> std::shared_ptr<Model> {
        return std::make_shared<PythonModel>(std::move(torch_module));
      },
      "module"_a);
  module.def(
      "convnet_output_shape",
      [](int64_t channels, int64_t height, int64_t width) {
        return ConvNet::get_output_shape({channels, height, width});
      },
      "channels"_a, "height"_a, "width"_a);
}

}  // namespace imgnet::bindings
