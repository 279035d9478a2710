#pragma once

#include <ATen/core/Tensor.h>

#include "base/observer.h"
#include "data/loader.h"
#include "store/model_file.h"

namespace imgnet {

// The factor for a model's scores that makes their softmax likeliest on held-out images (temperature
// scaling). If `balanced`, each class counts equally.
double calibrating_factor(const at::Tensor& scores, const at::Tensor& targets, bool balanced);

// Fits a Detector's familiarity on the training objects, and its limit on the validation ones, if there are
// enough.
void calibrate_detector(const Classifier& classifier, const Dataset& decoded, const Placement& placement,
                        Observer& observer);

}  // namespace imgnet
