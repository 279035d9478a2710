#pragma once

#include <vector>

#include "base/options.h"
#include "image/shape.h"
#include "models/model.h"

namespace imgnet {

// Linear layers over the pixels, taken row by row with each pixel's channels together. Returns logits.
class Mlp : public Model {
 public:
  Mlp(ImageShape input, int64_t classes, const Options& options);

  at::Tensor forward(const at::Tensor& images) override;
  void reseed(uint64_t seed) override { seed_ = seed; }

 private:
  std::vector<std::shared_ptr<Layer>> layers_;
  std::string activation_;
  double dropout_;
  uint64_t seed_ = 0;
};

}  // namespace imgnet
