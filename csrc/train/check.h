#pragma once

#include "base/json.h"
#include "data/dataset.h"

namespace imgnet {

// Reads every image, and returns what `imgnet check` reports. Its `stop` is why training would refuse the
// data.
Json check_dataset(Dataset dataset, const std::string& group, const FallbackDecoder& fallback,
                   Observer& observer);

}  // namespace imgnet
