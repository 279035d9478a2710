#pragma once

#include "data/dataset.h"
#include "models/registry.h"

// How a detector of several objects spends its time. They go by its nominal cost, and not by the clock.
namespace imgnet::rules {

// The seconds that a run is planned for, unless the user gives others.
inline constexpr double usual_detector_seconds = 520;

// Of the time, this much goes to new variants of the images, and the rest to learning from them.
inline constexpr double share_for_frozen_maps = 0.55;

// What cached maps may take, in all processes together.
int64_t map_cache_bytes();

int64_t max_objects(const Dataset& dataset);

// Large enough for the small objects, as far as the time allows.
ImageShape detector_shape(const Dataset& found, const ModelKind& kind, double seconds,
                          const FallbackDecoder& fallback);

// 0 where not even one fits the memory.
int64_t variants(const Dataset& decoded, const DetectorCost& cost, double seconds, int64_t cached_values);

int64_t detector_epochs(const Dataset& decoded, const DetectorCost& cost, double seconds, int64_t variants);

}  // namespace imgnet::rules
