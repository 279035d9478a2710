#include "bindings/callbacks.h"

#include "base/text.h"

namespace imgnet::bindings {
namespace {

constexpr double seconds_between_calls = 0.1;

}  // namespace

// Python raises KeyboardInterrupt inside whichever call is running; the core stops at its next safe point.
template <typename Call>
void PythonObserver::in_python(const Call& call) {
  if (is_abandoned()) return;
  const HeldGil gil;
  try {
    call();
  } catch (const py::error_already_set& error) {
    if (!error.matches(PyExc_KeyboardInterrupt)) throw;
    stopping_ = true;
  }
}

void PythonObserver::start(const std::string& task, int64_t done, int64_t total) {
  in_python([&] { reporter_.attr("start")(task, done, total); });
}

void PythonObserver::advance(int64_t done) {
  if (since_advance_.seconds() < seconds_between_calls) return;
  since_advance_.restart();
  in_python([&] { reporter_.attr("advance")(done); });
}

void PythonObserver::finish() noexcept {
  try {
    in_python([&] { reporter_.attr("finish")(); });
  } catch (...) {  // NOLINT(bugprone-empty-catch): a bar that cannot be erased must not hide the run's result
  }
}

void PythonObserver::message(const std::string& text) {
  in_python([&] { reporter_.attr("message")(to_str(printable(text))); });
}

void PythonObserver::history_written(const std::string& run_folder) {
  in_python([&] { reporter_.attr("history_written")(fs::path(run_folder)); });
}

bool PythonObserver::stop_requested() {
  if (is_abandoned()) return true;
  if (since_poll_.seconds() >= seconds_between_calls) {
    since_poll_.restart();
    in_python([] {
      if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    });
  }
  return stopping_;
}

at::Tensor decode_with_pillow(const ImageFile& file) {
  const HeldGil gil;
  const auto* const path = std::get_if<fs::path>(&file);
  const py::object source = path != nullptr ? py::cast(*path) : py::bytes(std::get<1>(file).get().bytes);
  const py::object result = py::module_::import("imgnet.data.images").attr("decode_with_pillow")(source);
  if (py::isinstance<py::str>(result)) throw Error("{}", result.cast<std::string>());
  return result.cast<at::Tensor>().clone();  // freeing NumPy's memory would need the GIL
}

}  // namespace imgnet::bindings
