#pragma once

#include "data/dataset.h"

namespace imgnet {

// The same data with pixels of `shape`. Unreadable files move to `skipped`; losing too many is an error.
Dataset decode(Dataset dataset, ImageShape shape, const FallbackDecoder& fallback, Observer& observer);

// Tells the user the dataset's notes and warnings, and how many files were skipped.
void report_reading(const Dataset& decoded, Observer& observer);

}  // namespace imgnet
