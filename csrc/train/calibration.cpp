#include "train/calibration.h"

#include <ATen/ATen.h>

#include <cmath>

#include "base/random.h"
#include "models/detector.h"
#include "train/test_loop.h"

namespace imgnet {

double calibrating_factor(const at::Tensor& scores, const at::Tensor& targets, bool balanced) {
  const at::Tensor logits = scores.cpu();
  const at::Tensor labels = targets.cpu();
  const at::Tensor weights =
      balanced ? at::bincount(labels).index_select(0, labels).reciprocal() : at::ones({labels.numel()});
  // As in Platt's scaling the labels are not quite trusted, or a faultless score would ask for certainty.
  const double doubt = 1 / static_cast<double>(labels.numel() + 2);
  const at::Tensor wanted =
      (1 - doubt) * logits.gather(1, labels.unsqueeze(1)).squeeze(1) + doubt * logits.mean(1);
  // The loss is convex in the factor, so its slope's sign finds the minimum.
  double low = 1.0 / 32;
  double high = 32;
  for (int halving = 0; halving < 12; ++halving) {
    const double factor = std::sqrt(low * high);
    const at::Tensor expected = (logits * factor).softmax(1).mul_(logits).sum(1);
    ((expected - wanted).dot(weights).item<double>() > 0 ? high : low) = factor;
  }
  return std::sqrt(low * high);
}

void calibrate_detector(const Classifier& classifier, const Dataset& decoded, const Placement& placement,
                        Observer& observer) {
  auto& detector = dynamic_cast<Detector&>(*classifier.model);
  detector.eval();
  const Loader loader(decoded, classifier.preprocessing, placement);
  const auto describe_objects = [&](Split split) {
    std::vector<int64_t> objects = decoded.indices(split);
    std::erase_if(objects, [&](int64_t i) { return is_empty(decoded.samples[i].box); });
    Random(0, Draw::sample).shuffle(objects);
    objects.resize(std::min<size_t>(objects.size(), 2000));
    const Pass pass = loader.in_order(objects, scoring_batch_size(decoded.shape(), placement.device));
    return compute_rows(pass, observer, [&](const Batch& batch) {
      return detector.describe(batch.images, pass.boxes().narrow(0, batch.start, batch.images.size(0)));
    });
  };
  const at::Tensor held_out = describe_objects(Split::val);
  if (held_out.defined() && held_out.size(0) >= fewest_to_choose_by)
    detector.familiarity().fit(describe_objects(Split::train), held_out);
}

}  // namespace imgnet
