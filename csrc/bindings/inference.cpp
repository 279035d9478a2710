#include <pybind11/functional.h>

#include "bindings/callbacks.h"
#include "infer/stream.h"
#include "train/evaluation.h"
#include "train/history.h"

namespace imgnet::bindings {
namespace {

void register_rows(py::module_& module) {
  py::class_<Prediction>(module, "Prediction")
      .def_readonly("label", &Prediction::label)
      .def_readonly("confidence", &Prediction::confidence)
      .def_readonly("probabilities", &Prediction::probabilities)
      .def_readonly("box", &Prediction::box)
      .def_property_readonly("error", [](const Prediction& self) { return to_str(self.error); });

  py::class_<RowFormat>(module, "RowFormat")
      .def(py::init([](const Engine& engine, std::string form, bool probabilities, bool frames) {
             return RowFormat(engine.classifier(), std::move(form), probabilities, frames);
           }),
           "engine"_a, "form"_a, "probabilities"_a, "frames"_a)
      .def(
          "row",
          [](const RowFormat& self, const fs::path& path, const Prediction& prediction, int64_t frame) {
            return py::bytes(self.row(path, prediction, frame));
          },
          "path"_a, "prediction"_a, "frame"_a);

  module.def(
      "stream_predictions",
      [](const Engine& engine, std::vector<fs::path> paths, const RowFormat& format,
         std::optional<fs::path> like, py::handle write, const decltype(PredictionStream::on_image)& on_image,
         py::handle reporter) {
        const auto write_bytes = [=](const std::string& rows) {
          const HeldGil gil;
          write(py::bytes(rows));
        };
        const PredictionStream stream{std::move(paths), format, std::move(like), write_bytes, on_image};
        return observed(reporter, [&](Observer& observer) {
          return stream_predictions(engine, stream, decode_with_pillow, observer);
        });
      },
      "engine"_a, "paths"_a, "format"_a, "like"_a, "write"_a, "on_image"_a, "reporter"_a);
}

}  // namespace

void register_inference(py::module_& module) {
  py::class_<Engine>(module, "Engine")
      .def(py::init([](const fs::path& path, std::shared_ptr<Model> custom, const Json& values) {
             const Options options(values);
             const ReleasedGil release;
             return Engine(read_model_file(path, std::move(custom)), options);
           }),
           "path"_a, "custom"_a, "options"_a)
      .def_static(
          "from_bytes",
          [](const std::string& bytes, std::shared_ptr<Model> custom, const Json& options) {
            return Engine(parse_model_file(bytes, std::move(custom)), Options(options));
          },
          "bytes"_a, "custom"_a, "options"_a)
      .def("to_bytes", [](const Engine& self) { return py::bytes(model_file_bytes(self.classifier())); })
      .def_property_readonly("classes", [](const Engine& self) { return Json(self.classifier().classes); })
      .def_property_readonly("architecture",
                             [](const Engine& self) { return self.classifier().architecture; })
      .def_property_readonly(
          "preprocessing",
          [](const Engine& self) { return describe_preprocessing(self.classifier().preprocessing); })
      .def_property_readonly("model", [](const Engine& self) { return self.classifier().model; })
      .def_property_readonly("device", [](const Engine& self) { return self.device().str(); })
      .def_property_readonly("chunk_size", &Engine::chunk_size)
      .def_property(
          "threshold", [](const Engine& self) { return self.classifier().threshold; },
          [](Engine& self, const Json& value) {
            self.set_threshold(Options(Json{{"threshold", value}}).number("threshold"));
          })
      .def(
          "predict",
          [](const Engine& self, const std::vector<Picture>& pictures, py::handle reporter) {
            return observed(reporter, [&](Observer& observer) {
              return self.predict(pictures, decode_with_pillow, observer);
            });
          },
          "pictures"_a, "reporter"_a)
      .def(
          "normalize",
          [](const Engine& self, const at::Tensor& pixels) {
            return self.classifier().preprocessing.apply(pixels);
          },
          "pixels"_a, without_gil())
      .def(
          "evaluate",
          [](const Engine& self, const Dataset& dataset, const std::optional<std::string>& split,
             py::handle reporter) {
            return observed(reporter, [&](Observer& observer) {
              const auto chosen = split ? std::optional(split_named(*split)) : std::nullopt;
              return evaluate(self, dataset, chosen, decode_with_pillow, observer);
            });
          },
          "dataset"_a, "split"_a, "reporter"_a)
      .def(
          "save", [](const Engine& self, const fs::path& path) { write_model_file(path, self.classifier()); },
          "path"_a, without_gil());

  module.def("describe_metrics", &describe_full, "metrics"_a);
  register_rows(module);
}

}  // namespace imgnet::bindings
