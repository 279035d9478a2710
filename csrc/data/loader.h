#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <vector>

#include "data/augmentation.h"
#include "data/dataset.h"
#include "data/preprocessing.h"

namespace imgnet {

struct Batch {
  at::Tensor images;   // float B x C x H x W
  at::Tensor targets;  // int64 B
  int64_t start;       // its place in the pass
  // A detector's, in training: B x 4, where the objects now are; and what draw_regions returns.
  at::Tensor boxes = {}, regions = {};
};

// One pass over some samples of a Loader, in a fixed order. Any batch can be made at any time.
class Pass {
 public:
  int64_t size() const { return indices_.numel(); }
  int64_t steps() const { return steps_; }
  const at::Tensor& targets() const { return targets_; }
  const at::Tensor& boxes() const { return boxes_; }
  Batch batch(int64_t step) const;
  Pass first_steps(int64_t count) const;

 private:
  friend class Loader;

  at::Tensor pixels_, indices_, targets_, boxes_, all_boxes_;
  Preprocessing preprocessing_;
  int64_t batch_size_ = 0, steps_ = 0, epoch_ = 0;
  uint64_t seed_ = 0;
  const Augmentation* augmentation_ = nullptr;
};

// Holds a decoded Dataset on the device, still as uint8.
class Loader {
 public:
  Loader(const Dataset& decoded, Preprocessing preprocessing, c10::Device device);

  Pass in_order(const std::vector<int64_t>& indices, int64_t batch_size) const;
  // `augmentation` must outlive the pass.
  Pass shuffled(std::vector<int64_t> indices, int64_t batch_size, const Augmentation& augmentation,
                uint64_t seed, int64_t epoch) const;

 private:
  at::Tensor pixels_, labels_, boxes_;
  Preprocessing preprocessing_;
};

}  // namespace imgnet
