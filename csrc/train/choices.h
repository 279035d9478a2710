#pragma once

#include <optional>

#include "base/options.h"
#include "data/dataset.h"
#include "train/metrics.h"

// What options left on auto become, given the data.
namespace imgnet {

// "detect" for boxes; "fast" for small images, in which pretrained nets see little; else "transfer".
std::string choose_recipe(const Dataset& dataset, const FallbackDecoder& fallback);

// `options` over the recipe that their model or weights call for, if any.
Options with_model_recipe(const Options& options, const Dataset& dataset);

ImageShape choose_shape(const Dataset& dataset, const Options& options, const FallbackDecoder& fallback);

double choose_val_fraction(const Dataset& dataset);

// Once the data is decoded and split. Adds a note where a choice may surprise. Where a head is to be
// fitted, epochs stays on auto.
void choose_for_data(Dataset& decoded, Options& options);

// Whether fine-tuning is worth its time, given how the fitted head scores on validation data.
bool has_room_to_gain(const Dataset& decoded, const Metrics& head);

int64_t choose_tuning_epochs(const Dataset& decoded, const Options& options);

}  // namespace imgnet
