#pragma once

#include "train/planner.h"
#include "train/resumption.h"

namespace imgnet {

// The data as a run takes it: with its classes in order, decoded, and split. Whatever can fail without the
// images fails before they are read.
Dataset prepare_data(Dataset found, Planner& planner, const std::optional<Pretrained>& pretrained,
                     const std::optional<Resumption>& resumed, const FallbackDecoder& fallback,
                     Observer& observer);

}  // namespace imgnet
