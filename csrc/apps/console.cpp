#include "apps/console.h"

#include <c10/util/StringUtil.h>
#include <unistd.h>

#include <csignal>
#include <iostream>

#include "base/text.h"
#include "machine/memory.h"

namespace imgnet {
namespace {

constexpr const char* erase_line = "\r\033[K";

volatile std::sig_atomic_t signalled = 0;

// A second signal ends the program at once.
extern "C" void on_signal(int number) {
  signalled = 1;
  (void)std::signal(number, SIG_DFL);
}

int fail(const char* prefix, std::string text, int status) {
  text = printable(text, "\n");
  c10::ReplaceAll(text, "\n", *prefix != 0 ? "\n       " : " ");
  std::cerr << prefix << text << '\n';
  return status;
}

}  // namespace

ConsoleObserver::ConsoleObserver() : on_terminal_(isatty(STDERR_FILENO) != 0) {
  (void)std::signal(SIGINT, on_signal);
  (void)std::signal(SIGTERM, on_signal);
}

void ConsoleObserver::start(const std::string& task, int64_t done, int64_t total) {
  task_ = task;
  first_ = done;
  total_ = total;
  since_start_.restart();
  since_shown_.restart();
}

void ConsoleObserver::advance(int64_t done) {
  if (total_ == 0 || since_shown_.seconds() < (on_terminal_ ? 0.1 : 30) || done <= first_) return;
  since_shown_.restart();
  const auto left = static_cast<int64_t>(since_start_.seconds() * static_cast<double>(total_ - done) /
                                         static_cast<double>(done - first_));
  const std::string status =
      fmt::format("{}%, {}:{:02}:{:02} left", 100 * done / total_, left / 3600, left / 60 % 60, left % 60);
  constexpr int64_t width = 30;
  const std::string bar(width * done / total_, '#');
  std::cerr << (on_terminal_ ? fmt::format("{}{} [{:{}}] {}", erase_line, task_, bar, width, status)
                             : fmt::format("{}: {}\n", task_, status));
}

void ConsoleObserver::finish() noexcept {
  total_ = 0;
  if (on_terminal_) std::cerr << erase_line;
}

void ConsoleObserver::message(const std::string& text) {
  std::cerr << (on_terminal_ ? erase_line : "") + printable(text) + '\n';
  if (!on_terminal_) since_shown_.restart();  // a plain line is needed only after a silence
}

bool ConsoleObserver::stop_requested() { return signalled != 0; }

int run_program(const std::function<int()>& body) {
  try {
    return body();
  } catch (const Interrupted& error) {
    return fail("", error.what(), 130);
  } catch (const UsageError& error) {
    return fail("error: ", error.what(), 2);
  } catch (const std::exception& error) {
    return fail("error: ", explain(error), 1);
  }
}

}  // namespace imgnet
