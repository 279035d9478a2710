#pragma once

#include "kernels/dispatch.h"
#include "models/model.h"

namespace imgnet {

using kernels::Precision;

// By the names that the precision option takes, but for auto.
Precision precision_named(const std::string& name);
std::string precision_name(Precision precision);

// The quickest arithmetic for the model on that device; in prediction, of those that keep fp32's labels.
Precision training_precision(const Model& model, c10::Device device);
Precision prediction_precision(const Model& model, c10::Device device);
// What a model predicts in, given that or another wish: only imgnet's own kernels, on a CPU, leave fp32.
Precision scoring_precision(const Model& model, c10::Device device, Precision wanted);

// While one lives, this thread runs the model in that precision: in imgnet's kernels, or under autocast.
class ScopedPrecision {
 public:
  ScopedPrecision(const Model& model, c10::Device device, Precision precision);
  ScopedPrecision(const ScopedPrecision&) = delete;
  ScopedPrecision& operator=(const ScopedPrecision&) = delete;
  ~ScopedPrecision();

 private:
  c10::DeviceType device_;
  bool was_autocasting_;
  at::ScalarType previous_type_;
  kernels::ScopedProducts products_;
};

}  // namespace imgnet
