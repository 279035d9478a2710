#pragma once

#include <cstdint>
#include <string>

#include "image/shape.h"
#include "kernels/gather_images.h"

namespace imgnet {

// As the options of those names.
struct Augmentation {
  bool flip = false, turn = false;
  float shift = 0, zoom = 0, jitter = 0;
  uint64_t seed = 0;
  int64_t variants = 0;
  bool cuts_objects = false;  // may take them out of view, and shows grey past the image's edge

  // Changes each image of the plan by its own draw, which depends on the seed, the epoch and the image.
  // `boxes`, images x K x 4, move with their images, and stay whole unless it cuts objects.
  void draw(kernels::GatherPlan& plan, const at::Tensor& boxes, ImageShape shape, int64_t epoch) const;
  std::string describe() const;
};

}  // namespace imgnet
