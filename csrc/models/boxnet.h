#pragma once

#include <vector>

#include "image/shape.h"
#include "models/layers.h"
#include "models/single_object_detector.h"

namespace imgnet {

// The classic sign-language net: convolutions, max-pools and ReLUs, a linear inner representation and a
// sigmoid box; then a smaller such net over what lies inside the box.
class BoxNet : public SingleObjectDetector {
 public:
  BoxNet(ImageShape input, int64_t classes);

 private:
  struct Convolution {
    int64_t filters, kernel, stride;
  };
  struct Tower {
    at::Tensor operator()(at::Tensor x) const;

    std::vector<std::pair<std::shared_ptr<Layer>, int64_t>> convolutions;  // with their strides
    std::shared_ptr<Layer> inner, output;
  };

  Outputs locate(const at::Tensor& images) override;
  Reading read(const at::Tensor& crops, int64_t /*images*/) override { return {reader_(crops)}; }
  Tower add_tower(const std::string& name, ImageShape input, const std::vector<Convolution>& convolutions,
                  int64_t outputs);

  Tower locator_, reader_;
};

}  // namespace imgnet
