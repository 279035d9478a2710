#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>

#include "base/json.h"
#include "data/loader.h"

namespace imgnet {

struct Metrics {
  double accuracy = 0;
  double balanced_accuracy = 0;  // the mean recall of the classes present
  double loss = 0;
  int64_t count = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Metrics, accuracy, balanced_accuracy, loss, count)

// A pass's results so far. They stay on the device: reading them would stall a GPU.
struct Totals {
  explicit Totals(const Pass& pass);

  void add(const at::Tensor& mean_loss, const at::Tensor& scores, const Batch& batch);
  Metrics mean(const Pass& pass) const;

  at::Tensor loss_sum, predictions;
};

}  // namespace imgnet
