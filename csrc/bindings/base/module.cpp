#include <pybind11/functional.h>

#include "base/locks.h"
#include "base/options.h"
#include "base/text.h"
#include "bindings/conversions.h"

// An extension of its own, so that options are checked before torch takes its seconds to load.
PYBIND11_MODULE(_base, module) {
  using namespace imgnet;
  using namespace imgnet::bindings;
  py::register_local_exception_translator(translate_error);
  module.def("check_options", [](const Json& values) { return Options(values).given(); }, "values"_a);
  module.def(
      "merge_options",
      [](const std::vector<Json>& layers) {
        Options merged;
        for (const Json& layer : layers) merged.update(Options(layer));
        // Weights or the task may yet decide the model.
        if (merged.given().contains("model") || (merged["weights"] == "auto" && merged["task"] == "auto"))
          merged.check_all_apply();
        return merged.given();
      },
      "layers"_a);
  module.def("read_options", [](const fs::path& path) { return Options::from_file(path).given(); }, "path"_a);
  module.def(
      "replace_file", [](const fs::path& path, const std::string& bytes) { replace_file(path, {bytes}); },
      "path"_a, "bytes"_a);
  module.def("check_replaceable", &check_replaceable, "path"_a, "kind"_a, "is_own"_a);
  module.def(
      "printable",
      [](const std::string& bytes, const std::string& kept) { return py::bytes(printable(bytes, kept)); },
      "bytes"_a, "kept"_a);
  py::class_<FolderLock>(module, "FolderLock")
      .def(py::init<const fs::path&>(), "folder"_a)
      .def("close", &FolderLock::release);
  module.def("remove_unless_locked", &remove_unless_locked, "path"_a);
  module.def("is_pixel_cache_file", &is_pixel_cache_file, "path"_a);
  module.def("cache_folder", &cache_folder);
  module.def("cache_limit", &cache_limit);
}
