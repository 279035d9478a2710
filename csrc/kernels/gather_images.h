#pragma once

#include <ATen/core/Tensor.h>
#include "image/box.h"

namespace imgnet::kernels {

// How to make one batch. Its tensors are contiguous, on the CPU, and have a row for each image.
struct GatherPlan {
  at::Tensor indices;            // int64: which image
  at::Tensor rows, columns;      // int32: where each output pixel comes from; undefined for no change
  at::Tensor scale, offset;      // float, for each channel
  at::Tensor transposed;         // bool: `rows` pick columns, and `columns` rows; undefined for none
  std::vector<Box> inside = {};  // all else of each result is set to 0; empty for nothing
};

// Picks, moves and normalises uint8 images (N x H x W x C) in one pass, on their device. The result is
// float B x C x H x W, channels-last.
at::Tensor gather_images(const at::Tensor& pixels, const GatherPlan& plan);

}  // namespace imgnet::kernels
