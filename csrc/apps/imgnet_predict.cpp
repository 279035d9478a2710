#include <unistd.h>

#include <iostream>

#include "apps/command_line.h"
#include "apps/console.h"
#include "base/text.h"
#include "infer/stream.h"
#include "machine/device.h"

namespace imgnet {
namespace {

int run_prediction(int count, char** words) {
  const Syntax syntax{
      "usage: imgnet_predict RUN PATH... [--json | --csv | --like FILE] [--probabilities | --count] "
      "[OPTIONS]",
      "Labels JPEG and PNG files, or folders of them. An unreadable file keeps its row, and makes the exit "
      "status 1.",
      {{"json", "Print one JSON object a line."},
       {"csv", "Print CSV with a header."},
       {"like FILE", "Print CSV with the ids, order and columns of that sample."},
       {"count", "Print how many objects of each class a detector finds."},
       {"probabilities", "Add every class's probability; with --like, give a probability."}},
      {"threshold", "precision", "device", "threads"}};
  std::optional<CommandLine> line = CommandLine::parse(count, words, syntax);
  if (!line) return 0;
  auto& [arguments, flags, options] = *line;
  if (arguments.size() < 2) throw UsageError("RUN or PATH is missing.\n{}", syntax.usage);
  if (flags.count("json") + flags.count("csv") + flags.count("like") > 1)
    throw UsageError("choose one of --json, --csv and --like.");

  if (flags.contains("count") && flags.contains("like"))
    throw UsageError("choose one of --count and --like.");
  const Engine engine(read_model_file(arguments[0]), options);
  const char* const form = flags.contains("json") ? "json" : flags.contains("csv") ? "csv" : "text";
  const PredictionStream stream{
      {arguments.begin() + 1, arguments.end()},
      {engine.trained(), form, flags.contains("probabilities"), flags.contains("count")},
      flags.contains("like") ? std::optional<fs::path>(flags["like"]) : std::nullopt,
      [](const std::string& rows) {
        if (!(std::cout << (isatty(STDOUT_FILENO) != 0 ? printable(rows, "\t\n") : rows) << std::flush))
          throw Error("cannot write the results: {}", last_system_error());
      }};
  ConsoleObserver observer;
  note_unusable_gpu(options["device"], observer);
  return stream_predictions(engine, stream, {}, observer) ? 0 : 1;
}

}  // namespace
}  // namespace imgnet

int main(int count, char** words) {
  return imgnet::run_program([&] { return imgnet::run_prediction(count, words); });
}
