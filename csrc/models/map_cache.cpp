#include "models/map_cache.h"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include "data/dataset.h"
#include "kernels/buffers.h"
#include "kernels/dispatch.h"

namespace imgnet {

std::vector<at::Tensor> MapCache::maps_of(const at::Tensor& images, const Net& net) {
  const kernels::Precision precision = kernels::ScopedProducts::allowed();
  std::vector<uint64_t> keys = image_digests(images.permute({0, 2, 3, 1}).contiguous().view(at::kByte));
  for (uint64_t& key : keys)
    key += static_cast<uint64_t>(precision);  // training and scoring round differently
  std::vector<std::vector<at::Tensor>> maps(keys.size());
  std::vector<int64_t> missing;
  for (int64_t i = 0; i < std::ssize(keys); ++i) {
    const auto found = kept_.find(keys[i]);
    found != kept_.end() ? static_cast<void>(maps[i] = found->second) : missing.push_back(i);
  }

  // One thread takes each image alone, even a lone one, since sums that are shared out round otherwise.
  const auto compute = [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < std::min(end, std::ssize(missing)); ++i)
      maps[missing[i]] = net(images.narrow(0, missing[i], 1));
  };
  if (kernels::fp32_table_for(images) == nullptr) {
    compute(0, std::ssize(missing));
  } else if (!missing.empty()) {
    at::parallel_for(0, std::max<int64_t>(2, std::ssize(missing)), 1, [&](int64_t begin, int64_t end) {
      const kernels::ScopedProducts as_the_caller(precision);
      compute(begin, end);
    });
  }
  for (const int64_t i : missing) {
    for (const at::Tensor& map : maps[i]) room_ -= static_cast<int64_t>(map.nbytes());
    if (room_ >= 0) kept_[keys[i]] = maps[i];
  }

  std::vector<at::Tensor> batches;
  for (size_t level = 0; level < maps.front().size(); ++level) {
    std::vector<int64_t> shape = maps.front()[level].sizes().vec();
    shape.front() = images.size(0);
    batches.push_back(kernels::reusable_empty(shape, at::kFloat, at::MemoryFormat::ChannelsLast));
    for (int64_t i = 0; i < std::ssize(maps); ++i) batches.back().narrow(0, i, 1).copy_(maps[i][level]);
  }
  return batches;
}

}  // namespace imgnet
