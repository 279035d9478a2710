#pragma once

#include <ATen/core/Tensor.h>

// Tensors whose last axis is a Box.
namespace imgnet {

// Intersection over union, with broadcasting.
at::Tensor iou(const at::Tensor& a, const at::Tensor& b);

// side x side views of the first images, one for each region: a box and, if there is a fifth value, an angle.
// A view has a margin, and a long box is widened half-way to a square. Past the image's edge it is grey.
at::Tensor crop(const at::Tensor& images, const at::Tensor& regions, int64_t side);

}  // namespace imgnet
