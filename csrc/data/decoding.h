#pragma once

#include "data/pixel_cache.h"

namespace imgnet {

// The same data with pixels of that format. Unreadable files move to `skipped`; losing too many is an error.
Dataset decode(Dataset dataset, const PixelFormat& format, const FallbackDecoder& fallback,
               Observer& observer);

// Throws if those files are too great a loss.
void check_losses(const Dataset& dataset, const Failures& failures);

// Moves them from the samples to `skipped`.
void skip_failures(Dataset& dataset, const Failures& failures);

// Tells the user the dataset's notes and warnings, and how many files were skipped.
void report_reading(const Dataset& decoded, Observer& observer);

}  // namespace imgnet
