#pragma once

#include <functional>
#include <string>

#include "base/observer.h"
#include "base/stopwatch.h"

namespace imgnet {

// Progress on standard error: a bar on a terminal, plain lines elsewhere. Ctrl-C and SIGTERM ask to stop.
class ConsoleObserver : public Observer {
 public:
  ConsoleObserver();

  void start(const std::string& task, int64_t done, int64_t total) override;
  void advance(int64_t done) override;
  void finish() noexcept override;
  void message(const std::string& text) override;
  bool stop_requested() override;

 private:
  bool on_terminal_;
  std::string task_;
  int64_t first_ = 0, total_ = 0;
  Stopwatch since_start_, since_shown_;
};

// Runs a program's body, and turns its errors into a message and an exit status.
int run_program(const std::function<int()>& body);

}  // namespace imgnet
