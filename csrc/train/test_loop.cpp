#include "train/test_loop.h"

#include "base/hardware.h"
#include "data/layout.h"
#include "kernels/buffers.h"

namespace imgnet {
namespace {

Split most_held_out(const Dataset& dataset) {
  return std::ranges::max(dataset.samples, {}, &Sample::split).split;
}

}  // namespace

at::Tensor compute_rows(const Pass& pass, Observer& observer,
                        const std::function<at::Tensor(const Batch&)>& rows) {
  const at::NoGradGuard no_grad;
  at::Tensor all;
  for (int64_t step = 0; step < pass.steps(); ++step) {
    observer.throw_if_stopped();
    const Batch batch = pass.batch(step);
    const at::Tensor some = rows(batch);
    if (step == 0) all = at::empty({pass.size(), some.size(1)}, some.options().dtype(at::kFloat));
    all.narrow(0, batch.start, some.size(0)).copy_(some);
  }
  return all;
}

at::Tensor single_view_scores(Model& model, const Pass& pass, Observer& observer) {
  model.eval();
  return compute_rows(pass, observer, [&](const Batch& batch) { return model.forward(batch.images); });
}

at::Tensor predicted_scores(Model& model, const Pass& pass, Observer& observer) {
  model.eval();
  const ScopedTask task(observer, "scoring", 0, pass.size());
  return compute_rows(pass, observer, [&](const Batch& batch) {
    observer.advance(batch.start);
    return model.predict(batch.images);
  });
}

Json evaluate(const Predictor& predictor, const Dataset& dataset, std::optional<Split> split,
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
  if (part.has_boxes() != classifier.finds_boxes())
    throw Error("{} has {}boxes, and so does not suit this model.", dataset.name,
                part.has_boxes() ? "" : "no ");
  match_classes(part, classifier.classes);
  part = decode(part, predictor.shape(), fallback, observer);
  report_reading(part, observer);
  const Loader loader(part, classifier.preprocessing, predictor.device());
  const Pass pass =
      loader.in_order(part.indices(chosen), scoring_batch_size(predictor.shape(), predictor.device()));
  return full_metrics(predicted_scores(*classifier.model, pass, observer), pass, classifier);
}

void report_reading(const Dataset& decoded, Observer& observer) {
  for (const std::string& note : decoded.notes) observer.message("note: " + note);
  if (decoded.skipped.empty()) return;
  observer.message(fmt::format("note: skipped {} of the files, such as {}: {}", decoded.skipped.size(),
                               decoded.skipped.front().path.string(), decoded.skipped.front().reason));
}

}  // namespace imgnet
