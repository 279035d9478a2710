#pragma once

#include "base/observer.h"
#include "base/options.h"
#include "data/loader.h"
#include "store/model_file.h"

namespace imgnet {

// Times a few steps, then sets `steps` and `epochs` to what fits in `seconds`. The weights are put back.
void fit_schedule_to(double seconds, const Classifier& classifier, const Dataset& decoded, Options& options,
                     const Placement& placement, Observer& observer);

}  // namespace imgnet
