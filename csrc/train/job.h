#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/observer.h"
#include "base/options.h"
#include "data/dataset.h"
#include "machine/process_group.h"
#include "store/pretrained.h"

namespace imgnet {

struct Job {
  Options options;
  std::optional<fs::path> out;  // by default, a new folder under runs/
  bool resume = false;
  bool write_files = true;
  std::shared_ptr<Model> custom_model;  // trained in place; the model option must be "custom"
  FallbackDecoder fallback;
  WeightsFetcher fetch_weights;
  ProcessGroup processes = {};
};

struct TrainedRun {
  fs::path folder;
  Json config, history, metrics;
  bool was_finished = false;  // before this call, which changed nothing
};

// A whole run: checks the job, decodes and splits the data, trains, and scores the kept weights.
TrainedRun train(const Dataset& dataset, const Job& job, Observer& observer);

// The result in a few lines, for standard output.
std::string summarize(const TrainedRun& run);

}  // namespace imgnet
