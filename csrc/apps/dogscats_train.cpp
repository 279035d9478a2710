#include <algorithm>
#include <deque>
#include <iostream>

#include "apps/console.h"
#include "data/layout.h"
#include "train/job.h"

namespace imgnet {
namespace {

constexpr const char* usage = "usage: dogscats_train DATA [--out DIR] [--config FILE] [--resume] [OPTIONS]";

struct Arguments {
  fs::path data;
  Job job;
};

void print_help() {
  std::cout << usage << "\n\n"
            << "Trains a classifier on a folder of labelled JPEG and PNG images.\n\n"
            << "  --out DIR\n      The run folder; by default a new one under runs/.\n"
            << "  --config FILE\n      A recipe or a run's config.json; other options override it.\n"
            << "  --resume\n      Continue the run in --out, or start it if there is none.\n";
  for (const auto& [name, rule] : Options::declarations().items()) {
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

Arguments parse_arguments(std::deque<std::string> words) {
  Arguments arguments;
  Options given;
  const auto take = [&] {
    std::string word = words.front();
    words.pop_front();
    return word;
  };
  while (!words.empty()) {
    const std::string word = take();
    if (!word.starts_with("--")) {
      if (!arguments.data.empty()) throw UsageError("unexpected argument \"{}\".\n{}", word, usage);
      arguments.data = word;
      continue;
    }
    const size_t equals = word.find('=');
    std::string name = word.substr(0, equals).substr(2);
    std::ranges::replace(name, '-', '_');
    const auto value = [&] {
      if (equals != std::string::npos) return word.substr(equals + 1);
      if (!words.empty() && !words.front().starts_with("--")) return take();
      if (name != "out" && name != "config") Options::check_name(name);
      throw UsageError("{} needs a value.", word);
    };
    if (name == "resume" && equals == std::string::npos) {
      arguments.job.resume = true;
    } else if (name == "out") {
      arguments.job.out = value();
    } else if (name == "config") {
      arguments.job.options = Options::from_file(value());
    } else if (name.starts_with("no_") && is_switch(name.substr(3))) {
      given.set(name.substr(3), false);
    } else {
      given.set(name, is_switch(name) && equals == std::string::npos ? "true" : value());
    }
  }
  if (arguments.data.empty()) throw UsageError("DATA, the folder of images, is missing.\n{}", usage);
  arguments.job.options.update(given);
  return arguments;
}

}  // namespace
}  // namespace imgnet

int main(int count, char** words) {
  return imgnet::run_program([&] {
    const std::deque<std::string> line(words + 1, words + count);
    if (std::ranges::any_of(line, [](const std::string& word) { return word == "--help" || word == "-h"; })) {
      imgnet::print_help();
      return;
    }
    const auto [data, job] = imgnet::parse_arguments(line);
    imgnet::ConsoleObserver observer;
    std::cout << imgnet::summarize(imgnet::train(imgnet::scan_folder(data), job, observer)) << '\n';
  });
}
