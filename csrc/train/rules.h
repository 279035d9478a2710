#pragma once

#include "data/dataset.h"
#include "models/registry.h"
#include "tasks/task.h"

// The rules of thumb by which the Planner sets options from the data.
namespace imgnet::rules {

// Up to this side, a pretrained net sees too little.
inline constexpr int64_t too_small_for_pretrained = 48;

ImageShape input_shape(const Dataset& found, const ModelKind& kind, const FallbackDecoder& fallback);
double val_fraction(const Dataset& dataset);

// The training images of the rarest class that has any, and of the commonest.
std::pair<int64_t, int64_t> class_sizes(const Dataset& dataset);
bool needs_balance(int64_t fewest, int64_t most);

int64_t first_stride(const Dataset& decoded);
std::vector<int64_t> widths(const Dataset& decoded, int64_t stride);
std::string views(const Dataset& decoded, const ModelKind& kind, bool flip, bool turn);
double zoom(const Dataset& decoded);
int64_t batch_size(const Dataset& dataset);
int64_t validate_every(const Dataset& dataset);
int64_t epochs(const Dataset& decoded, const TaskDefaults& task);

// Whether fine-tuning is worth its time, given how the fitted head scores on validation data.
bool has_room_to_gain(const Dataset& dataset, const Metrics& head);
int64_t tuning_epochs(const Dataset& dataset, int64_t batch_size);

}  // namespace imgnet::rules
