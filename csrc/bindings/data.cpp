#include "bindings/callbacks.h"
#include "data/check.h"
#include "data/decoding.h"
#include "data/folder.h"
#include "data/layout.h"
#include "data/walk.h"
#include "image/codecs.h"
#include "machine/hardware.h"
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

// Each image is its path, its split and its objects, the main one first.
Dataset dataset_of_boxes(
    std::string name, std::vector<std::string> classes,
    const std::vector<std::tuple<fs::path, std::string, std::vector<std::pair<int64_t, Box>>>>& images,
    const std::vector<std::pair<fs::path, std::string>>& skipped, std::vector<std::string> notes) {
  Dataset dataset{
      std::move(name), std::move(classes), {}, {}, std::move(notes), {}, "a file of boxes for each image"};
  dataset.task = "detect";
  for (const auto& [path, split, objects] : images) {
    dataset.samples.push_back({path, {}, split_named(split)});
    for (const auto& [label, box] : objects) dataset.samples.back().targets.push_back({label, box});
  }
  for (const auto& [path, reason] : skipped) dataset.skipped.push_back({path, reason});
  return dataset;
}

ImageShape input_shape(const Dataset& dataset, const Options& options, const FallbackDecoder& fallback) {
  return Planner(options, dataset).input_shape(dataset, fallback);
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
      .def_static("of_boxes", &dataset_of_boxes, "name"_a, "classes"_a, "images"_a, "skipped"_a, "notes"_a)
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
            const ImageShape shape = input_shape(self, Options(options), decode_with_pillow);
            return std::tuple(shape.channels, shape.height, shape.width);
          },
          "options"_a, without_gil())
      .def(
          "check",
          [](const Dataset& self, const Json& options, py::handle reporter) {
            return observed(reporter, [&](Observer& observer) {
              const ScopedThreads threads(Options(options).integer("threads"));
              return check_dataset(self, Options(options), decode_with_pillow, observer);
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
              return decode(self, input_shape(self, options, decode_with_pillow), decode_with_pillow,
                            observer);
            });
          },
          "options"_a, "reporter"_a);

  module.attr("MAX_IMAGE_PIXELS") = max_image_pixels;
  module.def("match_classes", &match_classes, "dataset"_a, "classes"_a);
  module.def(
      "split_of_folder",
      [](const fs::path& name) {
        const std::optional<Split> split = split_of_folder(name.string());
        return split ? split_name(*split) : nullptr;
      },
      "name"_a);
  module.def(
      "open_folder",
      [](const fs::path& folder, const Json& options, const std::vector<std::string>& known_classes) {
        return open_folder(folder, Options(options), known_classes);
      },
      "folder"_a, "options"_a, "known_classes"_a, without_gil());
  module.def(
      "find_images",
      [](const fs::path& folder) {
        const std::vector<std::string> files = find_images(folder).files;
        return std::vector<fs::path>(files.begin(), files.end());
      },
      "folder"_a, without_gil());
  module.def(
      "read_image",
      [](const fs::path& path) {
        try {
          return read_image(path, {}, decode_with_pillow);
        } catch (const Error& error) {
          throw Error("{}", unreadable(path, error.what()));
        }
      },
      "path"_a, without_gil());
  module.def(
      "read_images",
      [](const std::vector<Picture>& pictures, const std::array<int64_t, 3>& shape, py::handle reporter) {
        ReadImages images = observed(reporter, [&](Observer& observer) {
          const ScopedThreads threads(0);
          return read_images(pictures, {shape[0], shape[1], shape[2]}, decode_with_pillow, observer);
        });
        for (size_t i = 0; i < pictures.size(); ++i) {
          if (!images.failures[i].empty())
            images.failures[i] = unreadable(std::get<fs::path>(pictures[i]), images.failures[i]);
        }
        return std::tuple(images.pixels, Json(images.failures), images.sizes);
      },
      "pictures"_a, "shape"_a, "reporter"_a);
}

}  // namespace imgnet::bindings
