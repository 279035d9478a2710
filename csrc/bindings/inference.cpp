#include <pybind11/functional.h>

#include "bindings/callbacks.h"
#include "infer/stream.h"
#include "machine/device.h"
#include "models/suppression.h"
#include "train/evaluation.h"
#include "train/history.h"

namespace imgnet::bindings {
namespace {

void register_rows(py::module_& module) {
  py::class_<Object>(module, "Object")
      .def_readonly("label", &Object::label)
      .def_readonly("confidence", &Object::confidence)
      .def_readonly("box", &Object::box);

  py::class_<Prediction>(module, "Prediction")
      .def_readonly("label", &Prediction::label)
      .def_readonly("confidence", &Prediction::confidence)
      .def_readonly("probabilities", &Prediction::probabilities)
      .def_readonly("box", &Prediction::box)
      .def_readonly("objects", &Prediction::objects)
      .def_readonly("tags", &Prediction::tags)
      .def_readonly("familiar", &Prediction::familiar)
      .def_property_readonly("error", [](const Prediction& self) { return to_str(self.error); });

  py::class_<RowFormat>(module, "RowFormat")
      .def(py::init([](const Engine& engine, std::string form, bool probabilities, bool counts, bool frames) {
             return RowFormat(engine.trained(), std::move(form), probabilities, counts, frames);
           }),
           "engine"_a, "form"_a, "probabilities"_a, "counts"_a, "frames"_a)
      .def(
          "row",
          [](const RowFormat& self, const fs::path& path, const Prediction& prediction, int64_t frame) {
            return py::bytes(self.row(path, prediction, frame));
          },
          "path"_a, "prediction"_a, "frame"_a);

  module.def(
      "images_at",
      [](const std::vector<fs::path>& paths, py::handle reporter) {
        return observed(reporter, [&](Observer& observer) {
          bool all_read = true;
          const std::vector<std::string> files = images_at(paths, observer, all_read);
          return std::pair(std::vector<fs::path>(files.begin(), files.end()), all_read);
        });
      },
      "paths"_a, "reporter"_a);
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
  py::class_<FileBytes>(module, "FileBytes").def(py::init<std::string>(), "bytes"_a);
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
      .def("to_bytes", [](const Engine& self) { return py::bytes(model_file_bytes(self.trained())); })
      .def_property_readonly("task", [](const Engine& self) { return self.trained().task->name(); })
      .def_property_readonly("classes", [](const Engine& self) { return Json(self.trained().classes); })
      .def_property_readonly("architecture", [](const Engine& self) { return self.trained().architecture; })
      .def_property_readonly(
          "preprocessing",
          [](const Engine& self) { return describe_preprocessing(self.trained().preprocessing); })
      .def_property_readonly("model", [](const Engine& self) { return self.trained().model; })
      .def_property_readonly("device", [](const Engine& self) { return self.device().str(); })
      .def_property_readonly("chunk_size", &Engine::chunk_size)
      .def_property(
          "threshold", [](const Engine& self) { return self.trained().threshold; },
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
          "embed",
          [](const Engine& self, const std::vector<Picture>& pictures, py::handle reporter) {
            return observed(reporter, [&](Observer& observer) {
              return self.embed(pictures, decode_with_pillow, observer);
            });
          },
          "pictures"_a, "reporter"_a)
      .def_property_readonly("class_thresholds",
                             [](const Engine& self) { return describe_class_thresholds(self.trained()); })
      .def(
          "normalize",
          [](const Engine& self, const at::Tensor& pixels) {
            return self.trained().preprocessing.apply(pixels);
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
          "save", [](const Engine& self, const fs::path& path) { write_model_file(path, self.trained()); },
          "path"_a, without_gil());

  module.def(
      "score_predictions",
      [](const at::Tensor& chosen, const at::Tensor& labels, const at::Tensor& confidences,
         int64_t independent) {
        Json scores = Tally(chosen, labels).in_full(independent);
        scores["calibration"] = calibration_table(confidences, chosen.eq(labels));
        return scores;
      },
      "chosen"_a, "labels"_a, "confidences"_a, "independent"_a);
  module.def(
      "note_unusable_gpu",
      [](const std::string& device, py::handle reporter) {
        observed(reporter, [&](Observer& observer) { note_unusable_gpu(device, observer); });
      },
      "device"_a, "reporter"_a);
  module.attr("LEAST_OBJECT_SCORE") = least_object_score;
  module.attr("MOST_OVERLAP") = most_overlap;
  module.def("shown_label", &shown_label, "label"_a);
  module.def("is_much_stricter", &is_much_stricter, "metrics"_a);
  module.def("describe_metrics", &describe_full, "metrics"_a);
  register_rows(module);
}

}  // namespace imgnet::bindings
