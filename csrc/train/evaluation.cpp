#include "train/evaluation.h"

#include <algorithm>

#include "data/decoding.h"
#include "data/layout.h"
#include "kernels/buffers.h"
#include "machine/hardware.h"
#include "train/test_loop.h"

namespace imgnet {

Json evaluate(const Engine& engine, const Dataset& dataset, std::optional<Split> split,
              const FallbackDecoder& fallback, Observer& observer) {
  const ScopedThreads threads(engine.threads());
  const kernels::ScopedBufferReuse reuse;
  const Split chosen = split.value_or(std::ranges::max(dataset.samples, {}, &Sample::split).split);
  const std::vector<int64_t> indices = dataset.indices(chosen);
  if (indices.empty()) throw Error("{} has no {} split.", dataset.name, split_name(chosen));

  Dataset part = dataset.select(indices);
  if (dataset.pixels.defined()) part.pixels = dataset.pixels.index_select(0, at::tensor(indices, at::kLong));
  if (indices.size() < dataset.samples.size())
    part.notes.push_back(fmt::format("scoring the {} split", split_name(chosen)));
  const Classifier& classifier = engine.classifier();
  if (part.has_boxes() != classifier.finds_boxes())
    throw Error("{} has {}boxes, and so does not suit this model.", dataset.name,
                part.has_boxes() ? "" : "no ");
  match_classes(part, classifier.classes);
  const at::Tensor arrays = part.pixels;
  part = decode(std::move(part), engine.shape(), fallback, observer);
  classifier.trained_on.mark_seen(part, arrays, fallback, observer);
  report_reading(part, observer);

  const Loader loader(part, classifier.preprocessing, {engine.device()});
  const int64_t batch_size = scoring_batch_size(engine.shape(), engine.device());
  std::vector<int64_t> rows = part.indices(chosen);
  const Pass pass = loader.in_order(rows, batch_size);
  const at::Tensor scores = predicted_scores(*classifier.model, pass, observer);
  Json metrics = full_metrics(scores, pass, classifier, part);

  const size_t seen = std::erase_if(rows, [&](int64_t i) { return part.samples[i].seen; });
  if (seen == 0) return metrics;
  metrics["training_images"] = seen;
  if (rows.empty()) return metrics;
  const Pass unseen = loader.in_order(rows, batch_size);
  metrics["unseen"] =
      full_metrics(scores.index_select(0, unseen.indices().to(scores.device())), unseen, classifier, part);
  return metrics;
}

}  // namespace imgnet
