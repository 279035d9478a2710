#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <unordered_map>
#include <vector>

namespace imgnet {

// Keeps a frozen net's maps of each image that it has been shown, by the image's pixels, up to a size. An
// image's maps are the same, bit for bit, whether they were kept or not. It is for one thread, and the CPU.
class MapCache {
 public:
  using Net = std::function<std::vector<at::Tensor>(const at::Tensor& images)>;

  explicit MapCache(int64_t bytes) : room_(bytes) {}

  // As net(images), in floats.
  std::vector<at::Tensor> maps_of(const at::Tensor& images, const Net& net);

 private:
  std::unordered_map<uint64_t, std::vector<at::Tensor>> kept_;
  int64_t room_;
};

}  // namespace imgnet
