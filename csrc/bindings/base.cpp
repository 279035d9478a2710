#include "base/errors.h"
#include "base/options.h"
#include "base/text.h"
#include "bindings/bindings.h"
#include "models/registry.h"

namespace imgnet::bindings {

void register_base(py::module_& module) {
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    const auto raise = [](const char* type, const char* text) {
      py::set_error(py::module_::import("imgnet.errors").attr(type), to_str(text));
    };
    try {
      std::rethrow_exception(std::move(thrown));
    } catch (const Interrupted& error) {
      py::set_error(PyExc_KeyboardInterrupt, to_str(error.what()));
    } catch (const UsageError& error) {
      raise("UsageError", error.what());
    } catch (const Error& error) {
      raise("ImgnetError", error.what());
    } catch (const fs::filesystem_error& error) {
      raise("ImgnetError", error.what());
    } catch (const c10::Error& error) {
      raise("ImgnetError", error.what_without_backtrace());
    }
  });
  module.def("check_options", [](const Json& values) { return Options(values).given(); }, "values"_a);
  module.def(
      "merge_options",
      [](const std::vector<Json>& layers) {
        Options merged;
        for (const Json& layer : layers) merged.update(Options(layer));
        // Weights may yet decide the model.
        if (merged.given().contains("model") || merged["weights"] == "auto") merged.check_all_apply();
        return merged.given();
      },
      "layers"_a);
  module.def("is_detector", [](const Json& values) { return is_detector(Options(values)); }, "options"_a);
  module.def("read_options", [](const fs::path& path) { return Options::from_file(path).given(); }, "path"_a);
  module.def(
      "replace_file", [](const fs::path& path, const std::string& bytes) { replace_file(path, {bytes}); },
      "path"_a, "bytes"_a);
  module.def("csv_field", [](const std::string& text) { return py::bytes(csv_field(text)); }, "text"_a);
}

}  // namespace imgnet::bindings
