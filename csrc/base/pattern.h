#pragma once

#include <memory>
#include <optional>
#include <string>

namespace imgnet {

// A user's regular expression. No text can keep it busy for long.
class Pattern {
 public:
  // `option` names it in errors.
  Pattern(const std::string& option, const std::string& expression);
  ~Pattern();

  // The first bracket that takes part in the first match, or else the whole match. A pattern with a slash
  // looks at the whole path, and any other at the file's name.
  std::optional<std::string> find_in(const std::string& path);

 private:
  struct Matcher;

  std::string title_;
  bool sees_folders_;
  std::unique_ptr<Matcher> matcher_;
};

}  // namespace imgnet
