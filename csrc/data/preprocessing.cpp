#include "data/preprocessing.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace imgnet {

Preprocessing Preprocessing::fit(const Dataset& decoded, const std::string& mode) {
  const ImageShape shape = decoded.shape();
  Preprocessing result{shape, std::vector<float>(shape.channels, 0),
                       std::vector<float>(shape.channels, mode == "none" ? 1.F / 255 : 1.F)};
  if (mode != "standard") return result;

  const std::vector<int64_t> training = decoded.indices(Split::train);
  const size_t count = std::min<size_t>(training.size(), 1024);
  for (int64_t channel = 0; channel < shape.channels; ++channel) {
    int64_t sum = 0;
    int64_t squares = 0;
    for (size_t i = 0; i < count; ++i) {
      const uint8_t* const image =
          decoded.pixels.const_data_ptr<uint8_t>() + training[i * training.size() / count] * shape.values();
      for (int64_t at = channel; at < shape.values(); at += shape.channels) {
        const int64_t value = image[at];
        sum += value;
        squares += value * value;
      }
    }
    const auto values = static_cast<double>(count * shape.height * shape.width);
    const double mean = static_cast<double>(sum) / values;
    const double variance = static_cast<double>(squares) / values - mean * mean;
    result.mean[channel] = static_cast<float>(mean / 255);
    result.deviation[channel] = static_cast<float>(std::sqrt(std::max(variance, 1.0)) / 255);
  }
  return result;
}

Preprocessing Preprocessing::at_shape(ImageShape other) const {
  if (other.channels == shape.channels) return {other, mean, deviation};
  const auto average = [](const std::vector<float>& values) {
    return std::accumulate(values.begin(), values.end(), 0.F) / static_cast<float>(values.size());
  };
  return {other, std::vector(other.channels, average(mean)), std::vector(other.channels, average(deviation))};
}

void Preprocessing::check() const {
  if (std::ssize(mean) != shape.channels || deviation.size() != mean.size() ||
      std::ranges::min(deviation) <= 0)
    throw Error("its mean and std do not suit its channels.");
}

kernels::GatherPlan Preprocessing::plan(const at::Tensor& indices) const {
  const int64_t count = indices.numel();
  kernels::GatherPlan result{indices,
                             {},
                             {},
                             at::empty({count, shape.channels}, at::kFloat),
                             at::empty({count, shape.channels}, at::kFloat),
                             {}};
  auto* scale = result.scale.data_ptr<float>();
  auto* offset = result.offset.data_ptr<float>();
  for (int64_t i = 0; i < count; ++i) {
    for (int64_t channel = 0; channel < shape.channels; ++channel) {
      *scale++ = 1 / (255 * deviation[channel]);
      *offset++ = -mean[channel] / deviation[channel];
    }
  }
  return result;
}

at::Tensor Preprocessing::apply(const at::Tensor& pixels) const {
  TORCH_CHECK(pixels.sizes().slice(1).equals({shape.height, shape.width, shape.channels}), "pixels of shape ",
              pixels.sizes(), " were not stretched to the model's size");
  return kernels::gather_images(pixels.contiguous(), plan(at::arange(pixels.size(0), at::kLong)));
}

}  // namespace imgnet
