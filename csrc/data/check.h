#pragma once

#include "base/json.h"
#include "base/options.h"
#include "data/dataset.h"

namespace imgnet {

// Reads every image, and returns what `imgnet check` reports.
Json check_dataset(Dataset dataset, const Options& options, const FallbackDecoder& fallback,
                   Observer& observer);

}  // namespace imgnet
