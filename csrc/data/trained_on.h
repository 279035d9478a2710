#pragma once

#include <map>
#include <vector>

#include "base/json.h"
#include "data/dataset.h"

namespace imgnet {

// The images that have trained some weights, in this run or an earlier one, so that none is ever scored
// unawares.
class TrainedOn {
 public:
  TrainedOn() = default;
  explicit TrainedOn(const Json& json);
  Json to_json() const;

  // `digests` are of pixels of that format.
  void add(const PixelFormat& format, const std::vector<uint64_t>& digests);
  void add_training_images(const Dataset& decoded);
  std::vector<uint64_t> digests_at(const PixelFormat& format) const;
  size_t size() const;

  // Sets `seen`. Where the weights knew the images in another format, they are read again, from their files
  // or else from `arrays`.
  void mark_seen(Dataset& decoded, const at::Tensor& arrays, const FallbackDecoder& fallback,
                 Observer& observer) const;

 private:
  std::map<PixelFormat, std::vector<uint64_t>> digests_;  // sorted
};

}  // namespace imgnet
