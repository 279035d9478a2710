#pragma once

#include "image/shape.h"
#include "models/backbone.h"

namespace imgnet {

// ResNet-18 or ResNet-50 (He and others, 2016), with the tensor names of timm and torchvision.
class ResNet : public Backbone {
 public:
  ResNet(ImageShape input, int64_t classes, int layers);

 private:
  void add_residual(const std::string& name, const std::vector<UnitShape>& shapes);
};

}  // namespace imgnet
