#pragma once

#include "data/dataset.h"
#include "models/model.h"

namespace imgnet {

// The loss of every cell's scores and box, against each image's objects. The cells that already predict an
// object best are the ones taught to find it: task-aligned assignment, after Feng and others (2021).
at::Tensor aligned_loss(const Outputs& cells, const std::vector<std::vector<Target>>& objects);

}  // namespace imgnet
