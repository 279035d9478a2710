#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <optional>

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
  std::optional<double> mean_iou = {};  // a detector's, over the images that have a box

  // The greater, the better the epoch.
  auto merit() const { return std::pair(balanced_accuracy + mean_iou.value_or(0), -loss); }
};
void to_json(nlohmann::json& json, const Metrics& metrics);
void from_json(const nlohmann::json& json, Metrics& metrics);

// From a row of the model's outputs for each image of the pass. With no images the count is 0.
Metrics measure(const at::Tensor& outputs, const Pass& pass);

// The same under the classifier's threshold, with `recall` by class name; `majority`, the accuracy of always
// guessing the commonest class; and a detector's `map50` and `map50_95`.
Json full_metrics(const at::Tensor& outputs, const Pass& pass, const Classifier& classifier,
                  const Dataset& dataset);

// A pass's results so far. They stay on the device: reading them would stall a GPU.
struct Totals {
  explicit Totals(const Pass& pass);

  void add(const at::Tensor& mean_loss, const at::Tensor& chosen, int64_t start);
  Metrics mean(const Pass& pass) const;

  at::Tensor loss_sum, predictions;
};

}  // namespace imgnet
