#include "train/evaluation.h"

#include <algorithm>

#include "data/decoding.h"
#include "data/manifest.h"
#include "kernels/buffers.h"
#include "machine/hardware.h"
#include "tasks/scoring.h"

namespace imgnet {

Json evaluate(const Engine& engine, const Dataset& dataset, std::optional<Split> split,
              const FallbackDecoder& fallback, Observer& observer) {
  const ScopedThreads threads(engine.threads());
  const kernels::ScopedBufferReuse reuse;
  const Split chosen = split.value_or(std::ranges::max(dataset.samples, {}, &Sample::split).split);
  const std::vector<int64_t> indices = dataset.indices(chosen);
  if (indices.empty()) throw Error("{} has no {} split.", dataset.name, split_name(chosen));

  Dataset part = dataset.select(indices);
  if (dataset.pixels.defined())
    part.pixels = dataset.pixels.view(at::kByte)
                      .index_select(0, at::tensor(indices, at::kLong))
                      .view(dataset.pixels.scalar_type());
  if (indices.size() < dataset.samples.size())
    part.notes.push_back(fmt::format("scoring the {} split", split_name(chosen)));
  const TrainedModel& trained = engine.trained();
  const Task& task = *trained.task;
  check_suits(part, {task.name()}, "this model");
  match_classes(part, trained.classes);
  const at::Tensor arrays = part.pixels;
  part = decode(std::move(part), trained.preprocessing.format(), fallback, observer);
  trained.trained_on.mark_seen(part, arrays, fallback, observer);
  std::ranges::move(task.warnings(part), std::back_inserter(part.warnings));
  report_reading(part, observer);

  const Loader loader(part, task.targets(part), trained.preprocessing, {engine.device()});
  std::vector<int64_t> rows = part.indices(chosen);
  const Pass pass = scoring_pass(loader, rows);
  const at::Tensor scores = predicted_outputs(trained, pass, observer);
  Json metrics = task.full_metrics(scores, pass, trained, part);

  const size_t seen = std::erase_if(rows, [&](int64_t i) { return part.samples[i].seen; });
  if (seen == 0) return metrics;
  metrics["training_images"] = seen;
  if (rows.empty()) return metrics;
  const Pass unseen = scoring_pass(loader, rows);
  metrics["unseen"] =
      task.full_metrics(scores.index_select(0, unseen.indices().to(scores.device())), unseen, trained, part);
  return metrics;
}

}  // namespace imgnet
