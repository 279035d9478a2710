#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>

#include "base/options.h"

namespace imgnet {

// What a program takes.
struct Syntax {
  const char* usage;
  const char* purpose;
  // Its own flags as they are shown, such as "out DIR" or "resume", with their help.
  std::vector<std::pair<std::string, std::string>> flags;
  std::set<std::string> options = {};  // the declared ones that it takes; empty for all
};

struct CommandLine {
  // Prints the help and returns nothing, if that is asked for.
  static std::optional<CommandLine> parse(int count, char** words, const Syntax& syntax);

  std::vector<std::string> arguments;
  std::map<std::string, std::string> flags;
  Options options;
};

}  // namespace imgnet
