#pragma once

#include <ATen/core/Tensor.h>

#include <string>
#include <vector>

#include "data/dataset.h"
#include "image/shape.h"
#include "kernels/gather_images.h"

namespace imgnet {

// What turns an image into a model's input, in training and prediction alike: stretch it to `shape`, then
// take (pixel / 255 - mean) / deviation in each channel.
struct Preprocessing {
  ImageShape shape;
  std::vector<float> mean;
  std::vector<float> deviation;
  PixelRange range = {};
  bool coarse_jpeg = false;

  PixelFormat format() const { return {shape, range, coarse_jpeg}; }

  // `mode` is the normalize option.
  static Preprocessing fit(const Dataset& decoded, const std::string& mode);

  // For images of another size, or for grey ones.
  Preprocessing at_shape(ImageShape other) const;
  // Throws unless the mean and the deviation suit the channels.
  void check() const;

  // The plan that normalises those images and changes nothing else.
  kernels::GatherPlan plan(const at::Tensor& indices) const;
  // uint8 N x H x W x C to float N x C x H x W.
  at::Tensor apply(const at::Tensor& pixels) const;
};

}  // namespace imgnet
