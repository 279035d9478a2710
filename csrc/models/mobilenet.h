#pragma once

#include "image/shape.h"
#include "models/backbone.h"

namespace imgnet {

// MobileNetV3-Large (Howard and others, 2019), with the tensor names of timm's mobilenetv3_large_100.
class MobileNetV3 : public Backbone {
 public:
  // As a trunk, it ends before the widening convolutions.
  MobileNetV3(ImageShape input, int64_t classes);

  struct BlockShape;

 private:
  void add_inverted_residual(const std::string& name, int64_t inputs, const BlockShape& shape);
};

}  // namespace imgnet
