#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

namespace imgnet {

// Bad data or a failed run. The message gives the thing and the cause; a second line, the way out.
class Error : public std::runtime_error {
 public:
  template <typename... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

// A bad option or argument.
class UsageError : public Error {
 public:
  using Error::Error;
};

// The observer asked to stop.
class Interrupted : public Error {
 public:
  using Error::Error;
};

}  // namespace imgnet
