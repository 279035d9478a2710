#pragma once

#include "models/model.h"

namespace imgnet {

// The mean loss of the cells' boxes and objectness, against one true box for each image, which may be empty.
at::Tensor box_loss(const Outputs& outputs, const at::Tensor& boxes);

}  // namespace imgnet
