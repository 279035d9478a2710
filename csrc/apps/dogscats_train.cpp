#include <iostream>

#include "apps/command_line.h"
#include "apps/console.h"
#include "data/folder.h"
#include "train/job.h"
#include "train/planner.h"
#include "train/run_folder.h"

namespace imgnet {
namespace {

int run_training(int count, char** words) {
  const Syntax syntax{"usage: dogscats_train DATA [--out DIR] [--config FILE] [--resume] [OPTIONS]",
                      "Trains a classifier on a folder of labelled JPEG and PNG images.",
                      {{"out DIR", "The run folder; by default a new one under runs/."},
                       {"config FILE", "A recipe or a run's config.json; other options override it."},
                       {"resume", "Continue the run in --out, or start it if there is none."}}};
  std::optional<CommandLine> line = CommandLine::parse(count, words, syntax);
  if (!line) return 0;
  if (line->arguments.empty()) throw UsageError("DATA, the folder of images, is missing.\n{}", syntax.usage);
  if (line->arguments.size() > 1)
    throw UsageError("unexpected argument \"{}\".\n{}", line->arguments[1], syntax.usage);

  Job job;
  job.resume = line->flags.contains("resume");
  if (line->flags.contains("out")) job.out = line->flags["out"];
  if (line->flags.contains("config")) job.options = Options::from_file(line->flags["config"]);
  job.options.update(line->options);
  const Options options = job.resume && job.out ? resumed_options(*job.out, job.options) : job.options;
  ReadingOptions reading(options);
  reading.possible_tasks = possible_tasks(options);
  const Dataset dataset = open_folder(line->arguments[0], reading);
  ConsoleObserver observer;
  std::cout << summarize(train(dataset, job, observer)) << '\n';
  return 0;
}

}  // namespace
}  // namespace imgnet

int main(int count, char** words) {
  return imgnet::run_program([&] { return imgnet::run_training(count, words); });
}
