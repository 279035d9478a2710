#include "train/calibration.h"

#include <ATen/ATen.h>

#include <cmath>

#include "base/random.h"
#include "data/lighting.h"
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
  const auto describe_objects = [&](Split split, int round) {
    std::vector<int64_t> objects = decoded.indices(split);
    std::erase_if(objects, [&](int64_t i) { return is_empty(decoded.samples[i].box); });
    Random(0, Draw::sample).shuffle(objects);
    objects.resize(std::min<size_t>(objects.size(), 1000));
    const Pass pass = loader.in_order(objects, scoring_batch_size(decoded.shape(), placement.device));
    return compute_rows(pass, observer, [&](const Batch& batch) {
      const at::Tensor crops =
          detector.crop_to(batch.images, pass.boxes().narrow(0, batch.start, batch.images.size(0)));
      const uint64_t seed = Random(0, Draw::augmentation, round, batch.start).bits();
      return detector.describe(round == 0 ? crops : relight(crops, classifier.preprocessing, seed));
    });
  };
  const at::Tensor held_out = describe_objects(Split::val, 1);
  if (!held_out.defined() || held_out.size(0) < fewest_to_choose_by) return;
  // A change of light must not make an object strange, so both sides are seen in many lights.
  detector.familiarity().fit(at::cat({describe_objects(Split::train, 0), describe_objects(Split::train, 2)}),
                             at::cat({held_out, describe_objects(Split::val, 3)}));
}

}  // namespace imgnet
