#pragma once

#include "base/observer.h"
#include "base/options.h"
#include "data/dataset.h"
#include "store/model_file.h"
#include "train/trainer.h"

namespace imgnet {

// Computes each training and validation image's features once, and fits the head of the classifier, which
// must be a Network, on them. The rest of it is unchanged.
Start fit_head(const Classifier& classifier, const Dataset& decoded, const Options& options,
               Observer& observer);

}  // namespace imgnet
