#pragma once

#include <cstdint>
#include <string>

#include "base/options.h"
#include "image/shape.h"
#include "kernels/gather_images.h"

namespace imgnet {

class Augmentation {
 public:
  explicit Augmentation(const Options& options);

  // Changes each image of the plan by its own draw, which depends on the seed, the epoch and the image.
  // `boxes`, if defined, move with their images, and stay whole.
  void draw(kernels::GatherPlan& plan, const at::Tensor& boxes, ImageShape shape, int64_t epoch) const;
  std::string describe() const;

 private:
  bool flip_, turn_;
  float shift_, zoom_, jitter_;
  uint64_t seed_;
};

}  // namespace imgnet
