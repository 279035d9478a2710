#pragma once

#include <ATen/core/Tensor.h>
#include <span>

// Tensors whose last axis is a Box.
namespace imgnet {

// The floats of a contiguous tensor on the CPU, as boxes or other plain structs.
template <typename Item>
std::span<Item> items_in(const at::Tensor& floats) {
  return {reinterpret_cast<Item*>(floats.data_ptr<float>()), floats.nbytes() / sizeof(Item)};
}

// Intersection over union, with broadcasting.
at::Tensor iou(const at::Tensor& a, const at::Tensor& b);

// side x side views of the first images, one for each region: a box and, if there is a fifth value, an angle.
// A view has a margin, and a long box is widened half-way to a square. Past the image's edge it is grey.
at::Tensor crop(const at::Tensor& images, const at::Tensor& regions, int64_t side);

}  // namespace imgnet
