#pragma once

#include "base/observer.h"
#include "base/options.h"
#include "data/dataset.h"
#include "store/model_file.h"
#include "train/trainer.h"

namespace imgnet {

// Computes the training and validation images' features once, and fits the head of the classifier, which must
// be a Network, on them. The rest of it is unchanged.
Start fit_head(const Classifier& classifier, const Dataset& decoded, const Options& options,
               const Placement& placement, const RunFolder* folder, Observer& observer);

}  // namespace imgnet
