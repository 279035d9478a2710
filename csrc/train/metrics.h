#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>

#include "base/json.h"
#include "data/loader.h"
#include "store/model_file.h"

namespace imgnet {

// With fewer validation images than this, whatever they would choose is mostly luck.
inline constexpr int64_t fewest_to_choose_by = 20;

struct Metrics {
  double accuracy = 0;
  double balanced_accuracy = 0;  // the mean recall of the classes present
  double loss = 0;
  int64_t count = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Metrics, accuracy, balanced_accuracy, loss, count)

// From a row of class scores for each image. With no images the count is 0.
Metrics measure(const at::Tensor& scores, const at::Tensor& targets);

// The same under the classifier's threshold, with `recall` by class name and `majority`, the accuracy of
// always guessing the commonest class.
Json full_metrics(const at::Tensor& scores, const at::Tensor& targets, const Classifier& classifier);

// A pass's results so far. They stay on the device: reading them would stall a GPU.
struct Totals {
  explicit Totals(const Pass& pass);

  void add(const at::Tensor& mean_loss, const at::Tensor& scores, const Batch& batch);
  Metrics mean(const Pass& pass) const;

  at::Tensor loss_sum, predictions;
};

}  // namespace imgnet
