#include "base/hardware.h"
#include "bindings/callbacks.h"
#include "infer/predictor.h"
#include "train/history.h"
#include "train/test_loop.h"

namespace imgnet::bindings {

void register_inference(py::module_& module) {
  py::class_<Predictor>(module, "Predictor")
      .def(py::init([](const fs::path& path, std::shared_ptr<Model> custom, const Json& values) {
             const Options options(values);
             const py::gil_scoped_release release;
             return Predictor(read_model_file(path, std::move(custom)), options.text("device"),
                              options.integer("threads"));
           }),
           "path"_a, "custom"_a, "options"_a)
      .def_property_readonly("classes", [](const Predictor& self) { return Json(self.classifier().classes); })
      .def_property_readonly("architecture",
                             [](const Predictor& self) { return self.classifier().architecture; })
      .def_property_readonly("model", [](const Predictor& self) { return self.classifier().model; })
      .def_property_readonly("shape",
                             [](const Predictor& self) {
                               return std::tuple(self.shape().channels, self.shape().height,
                                                 self.shape().width);
                             })
      .def_property(
          "threshold", [](const Predictor& self) { return self.classifier().threshold; },
          [](Predictor& self, const Json& value) {
            self.set_threshold(Options(Json{{"threshold", value}}).number("threshold"));
          })
      .def(
          "choose",
          [](const Predictor& self, const at::Tensor& rows) { return self.classifier().choose(rows); },
          "probabilities"_a)
      .def(
          "read",
          [](const Predictor& self, const std::vector<fs::path>& paths, py::handle reporter) {
            const ReadImages images = observed(reporter, [&](Observer& observer) {
              const ScopedThreads threads(self.threads());
              return read_images(paths, self.shape(), decode_with_pillow, observer);
            });
            return std::tuple(images.pixels, Json(images.failures), images.sizes);
          },
          "paths"_a, "reporter"_a)
      .def(
          "normalize",
          [](const Predictor& self, const at::Tensor& pixels) {
            return self.classifier().preprocessing.apply(pixels);
          },
          "pixels"_a, without_gil())
      .def("probabilities", &Predictor::probabilities, "pixels"_a, without_gil())
      .def(
          "evaluate",
          [](const Predictor& self, const Dataset& dataset, const std::optional<std::string>& split,
             py::handle reporter) {
            return observed(reporter, [&](Observer& observer) {
              const auto chosen = split ? std::optional(split_named(*split)) : std::nullopt;
              return evaluate(self, dataset, chosen, decode_with_pillow, observer);
            });
          },
          "dataset"_a, "split"_a, "reporter"_a)
      .def(
          "save",
          [](const Predictor& self, const fs::path& path) { write_model_file(path, self.classifier()); },
          "path"_a, without_gil());

  module.def("describe_metrics", &describe_full, "metrics"_a);
}

}  // namespace imgnet::bindings
