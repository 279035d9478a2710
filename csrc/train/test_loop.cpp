#include "train/test_loop.h"

#include "base/hardware.h"
#include "data/layout.h"
#include "kernels/buffers.h"
#include "train/objective.h"

namespace imgnet {
namespace {

Split most_held_out(const Dataset& dataset) {
  return std::ranges::max(dataset.samples, {}, &Sample::split).split;
}

}  // namespace

Metrics score(Model& model, const Pass& pass, Observer& observer) {
  if (pass.size() == 0) return {};
  const at::NoGradGuard no_grad;
  model.eval();
  Totals totals(pass);
  for (int64_t step = 0; step < pass.steps(); ++step) {
    observer.throw_if_stopped();
    const Batch batch = pass.batch(step);
    const at::Tensor scores = model.forward(batch.images);
    totals.add(Objective().loss(scores, batch.targets), scores, batch);
  }
  return totals.mean(pass);
}

Metrics evaluate(const Predictor& predictor, const Dataset& dataset, std::optional<Split> split,
                 const FallbackDecoder& fallback, Observer& observer) {
  const ScopedThreads threads(predictor.threads());
  const kernels::ScopedBufferReuse reuse;
  const Split chosen = split.value_or(most_held_out(dataset));
  const std::vector<int64_t> indices = dataset.indices(chosen);
  if (indices.empty()) throw Error("{} has no {} split.", dataset.name, split_name(chosen));
  Dataset part = dataset.select(indices);
  if (dataset.pixels.defined()) part.pixels = dataset.pixels.index_select(0, at::tensor(indices, at::kLong));
  if (indices.size() < dataset.samples.size())
    part.notes.push_back(fmt::format("scoring the {} split", split_name(chosen)));

  const Classifier& classifier = predictor.classifier();
  match_classes(part, classifier.classes);
  part = decode(part, predictor.shape(), fallback, observer);
  report_reading(part, observer);
  const Loader loader(part, classifier.preprocessing, predictor.device());
  return score(*classifier.model,
               loader.in_order(part.indices(chosen), scoring_batch_size(predictor.shape())), observer);
}

void report_reading(const Dataset& decoded, Observer& observer) {
  for (const std::string& note : decoded.notes) observer.message("note: " + note);
  if (decoded.skipped.empty()) return;
  observer.message(fmt::format("note: skipped {} of the files, such as {}: {}", decoded.skipped.size(),
                               decoded.skipped.front().path.string(), decoded.skipped.front().reason));
}

}  // namespace imgnet
