#pragma once

#include <optional>

#include "base/observer.h"
#include "base/stopwatch.h"
#include "bindings/bindings.h"
#include "image/reader.h"

namespace imgnet::bindings {

// Passes progress to an imgnet.progress.Reporter and notices Ctrl-C. It takes the GIL only now and then.
class PythonObserver : public Observer {
 public:
  explicit PythonObserver(py::handle reporter) : reporter_(reporter) {}

  void start(const std::string& task, int64_t done, int64_t total) override;
  void advance(int64_t done) override;
  void finish() noexcept override;
  void message(const std::string& text) override;
  void history_written(const std::string& run_folder) override;
  bool stop_requested() override;

 private:
  template <typename Call>
  void in_python(const Call& call);

  py::handle reporter_;
  Stopwatch since_advance_, since_poll_;
  bool stopping_ = false;
};

// Calls imgnet.images.decode_with_pillow.
at::Tensor decode_with_pillow(const ImageFile& file);

// Runs work(observer) with the GIL released.
template <typename Work>
auto observed(py::handle reporter, const Work& work) {
  PythonObserver observer(reporter);
  const ReleasedGil release;
  return work(observer);
}

}  // namespace imgnet::bindings
