#pragma once

#include "store/pretrained.h"
#include "train/job.h"
#include "train/planner.h"

namespace imgnet {

// The planned model with its starting weights, on its device. Settles the precision, which depends on it.
TrainedModel build_model(Planner& planner, const Dataset& dataset, const Pretrained* pretrained,
                         const Job& job);

}  // namespace imgnet
