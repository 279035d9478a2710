#include "apps/command_line.h"

#include <algorithm>
#include <iostream>

#include "base/errors.h"

namespace imgnet {
namespace {

bool takes_option(const Syntax& syntax, const std::string& name) {
  return syntax.options.empty() || syntax.options.contains(name);
}

void print_help(const Syntax& syntax) {
  std::cout << syntax.usage << "\n\n" << syntax.purpose << "\n\n";
  for (const auto& [flag, help] : syntax.flags) std::cout << "  --" << flag << "\n      " << help << '\n';
  for (const auto& [name, rule] : Options::declarations().items()) {
    if (!takes_option(syntax, name)) continue;
    std::string flag = name;
    std::ranges::replace(flag, '_', '-');
    std::string values = rule["type"] == "bool" ? ", --no-" + flag : " VALUE";
    if (rule.contains("choices")) values = " " + to_text(rule["choices"]);
    std::string line = fmt::format("  --{}{} (default: {})", flag, values, to_text(rule["default"]));
    std::erase(line, '"');
    std::cout << line << "\n      " << rule["help"].get<std::string>() << '\n';
  }
}

bool is_switch(const std::string& name) {
  return Options::declarations().contains(name) && Options::declarations()[name]["type"] == "bool";
}

}  // namespace

std::optional<CommandLine> CommandLine::parse(int count, char** words, const Syntax& syntax) {
  std::deque<std::string> left(words + 1, words + count);
  if (std::ranges::any_of(left, [](const std::string& word) { return word == "--help" || word == "-h"; })) {
    print_help(syntax);
    return {};
  }
  std::map<std::string, bool> takes_value;
  for (const auto& [flag, help] : syntax.flags)
    takes_value[flag.substr(0, flag.find(' '))] = flag.find(' ') != std::string::npos;
  const auto take = [&] {
    std::string word = left.front();
    left.pop_front();
    return word;
  };
  CommandLine line;
  while (!left.empty()) {
    const std::string word = take();
    if (!word.starts_with("--")) {
      line.arguments.push_back(word);
      continue;
    }
    const size_t equals = word.find('=');
    std::string name = word.substr(0, equals).substr(2);
    std::ranges::replace(name, '-', '_');
    const auto value = [&] {
      if (equals != std::string::npos) return word.substr(equals + 1);
      if (left.empty() || left.front().starts_with("--")) throw UsageError("{} needs a value.", word);
      return take();
    };
    if (takes_value.contains(name) && (takes_value[name] || equals == std::string::npos)) {
      line.flags[name] = takes_value[name] ? value() : "";
    } else if (!takes_option(syntax, name)) {
      throw UsageError("there is no option {}.\n{}", word, syntax.usage);
    } else if (name.starts_with("no_") && is_switch(name.substr(3))) {
      line.options.set(name.substr(3), false);
    } else {
      Options::check_name(name);
      if (Options::declarations()[name]["type"] == "texts") {  // it may be repeated
        Json all = line.options[name];
        all.push_back(value());
        line.options.set(name, all);
        continue;
      }
      line.options.set(name, is_switch(name) && equals == std::string::npos ? "true" : value());
    }
  }
  return line;
}

}  // namespace imgnet
