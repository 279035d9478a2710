#pragma once

#include "base/json.h"
#include "base/options.h"
#include "data/dataset.h"

namespace imgnet {

// Reads every image, and returns what `imgnet check` reports.
Json survey(Dataset dataset, const Options& options, const FallbackDecoder& fallback, Observer& observer);

}  // namespace imgnet
