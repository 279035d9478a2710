#include "bindings/callbacks.h"
#include "data/decoding.h"
#include "image/codecs.h"
#include "machine/hardware.h"
#include "train/check.h"
#include "train/planner.h"

namespace imgnet::bindings {
namespace {

Dataset dataset_of_pixels(std::string name, std::vector<std::string> classes, const at::Tensor& pixels,
                          const std::vector<int64_t>& labels, const std::vector<std::string>& splits) {
  Dataset dataset{
      std::move(name), std::move(classes), {}, {}, {}, {}, "images in arrays or a data set's own files"};
  for (size_t i = 0; i < labels.size(); ++i) {
    dataset.samples.push_back(
        {fmt::format("{}[{}]", dataset.name, i), {{labels[i]}}, split_named(splits.at(i))});
  }
  dataset.in_files = false;
  dataset.set_pixels(pixels.contiguous());
  return dataset;
}

PixelFormat input_format(const Dataset& dataset, const Options& options) {
  return Planner(options, dataset).input_format(dataset, decode_with_pillow);
}

template <typename Item, typename Convert>
py::list list_of(const std::vector<Item>& items, const Convert& convert) {
  py::list result;
  for (const Item& item : items) result.append(convert(item));
  return result;
}

}  // namespace

void register_data(py::module_& module) {
  py::class_<Dataset>(module, "Dataset")
      .def(py::init(&dataset_of_pixels), "name"_a, "classes"_a, "pixels"_a, "labels"_a, "splits"_a)
      .def_property_readonly("classes", [](const Dataset& self) { return list_of(self.classes, to_str); })
      .def_property_readonly(
          "notes",
          [](const Dataset& self) { return list_of(self.notes, to_str) + list_of(self.warnings, to_str); })
      .def_readonly("pixels", &Dataset::pixels)
      .def_readonly("task", &Dataset::task)
      .def("targets",
           [](const Dataset& self, size_t index) {
             std::vector<std::pair<int64_t, Box>> counted;
             for (const Target& target : self.samples.at(index).targets) {
               if (target.label >= 0 && !target.ignored) counted.emplace_back(target.label, target.box);
             }
             return counted;
           })
      .def("boxes", [](const Dataset& self) { return task_of(self).targets(self).boxes; })
      .def("labels", &Dataset::labels)
      .def("indices",
           [](const Dataset& self, const std::string& split) { return self.indices(split_named(split)); })
      .def("path", [](const Dataset& self, size_t index) { return fs::path(self.samples.at(index).path); })
      .def("skipped",
           [](const Dataset& self) {
             return list_of(self.skipped, [](const Skipped& file) {
               return py::make_tuple(fs::path(file.path), to_str(file.reason));
             });
           })
      .def(
          "input_shape",
          [](const Dataset& self, const Json& options) {
            const ImageShape shape = input_format(self, Options(options)).shape;
            return std::tuple(shape.channels, shape.height, shape.width);
          },
          "options"_a, without_gil())
      .def(
          "check",
          [](const Dataset& self, const Json& options, py::handle reporter) {
            return observed(reporter, [&](Observer& observer) {
              const ScopedThreads threads(Options(options).integer("threads"));
              return check_dataset(self, Options(options).text("group"), decode_with_pillow, observer);
            });
          },
          "options"_a, "reporter"_a)
      .def(
          "fingerprint", [](const Dataset& self) { return fingerprint(self, task_of(self).targets(self)); },
          without_gil())
      .def(
          "decode",
          [](const Dataset& self, const Json& values, py::handle reporter) {
            return observed(reporter, [&](Observer& observer) {
              const Options options(values);
              const ScopedThreads threads(options.integer("threads"));
              return decode(self, input_format(self, options), decode_with_pillow, observer);
            });
          },
          "options"_a, "reporter"_a);

  module.attr("MAX_IMAGE_PIXELS") = max_image_pixels;
  module.def(
      "read_image",
      [](const fs::path& path, const std::array<double, 2>& range) {
        try {
          return read_image(path, decode_with_pillow, {range[0], range[1]});
        } catch (const Error& error) {
          throw Error("{}", unreadable(path, error.what()));
        }
      },
      "path"_a, "range"_a, without_gil());
  module.def(
      "read_images",
      [](const std::vector<Picture>& pictures, const std::array<int64_t, 3>& shape, py::handle reporter,
         const std::array<double, 2>& range, bool coarse_jpeg) {
        ReadImages images = observed(reporter, [&](Observer& observer) {
          const ScopedThreads threads(0);
          return read_images(pictures, {{shape[0], shape[1], shape[2]}, {range[0], range[1]}, coarse_jpeg},
                             decode_with_pillow, observer);
        });
        for (size_t i = 0; i < pictures.size(); ++i) {
          if (!images.failures[i].empty()) images.failures[i] = unreadable(pictures[i], images.failures[i]);
        }
        return std::tuple(images.pixels, Json(images.failures), images.sizes);
      },
      "pictures"_a, "shape"_a, "reporter"_a, "range"_a = std::array<double, 2>{}, "coarse_jpeg"_a = false);
}

}  // namespace imgnet::bindings
