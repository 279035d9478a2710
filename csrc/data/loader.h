#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "data/augmentation.h"
#include "data/dataset.h"
#include "data/preprocessing.h"
#include "machine/process_group.h"

namespace imgnet {

// Where batches are made, and who else makes them.
struct Placement {
  c10::Device device = c10::kCPU;
  std::optional<bool> resident = {};  // whether the images stay on the device; by default, if they fit
  ProcessGroup processes = {};
};

// This process's part of a batch.
struct Share {
  int64_t offset = 0, of = 0;  // its first row, and how many the whole batch has
  double weight = 1;  // 0 where it only repeats another's part, since the batch is too small to go round
};

struct Batch {
  at::Tensor images;  // float B x C x H x W
  at::Tensor labels;  // int64 B
  int64_t start;      // the whole batch's place in the pass
  Share share = {};
  // In training, and on the CPU: which samples they are, where their boxes now are, and their marks.
  at::Tensor indices = {}, boxes = {}, marks = {};
  std::vector<at::Tensor> extras = {};  // what the task adds for its model and its loss, on the device
};

// One pass over some samples of a Loader, in a fixed order. Any batch can be made at any time.
class Pass {
 public:
  int64_t size() const { return indices_.numel(); }
  int64_t steps() const { return steps_; }
  const at::Tensor& indices() const { return indices_; }
  const at::Tensor& labels() const { return labels_; }
  at::Tensor boxes() const { return all_boxes_.index_select(0, indices_).to(labels_.device()); }
  at::Tensor marks() const { return all_marks_.index_select(0, indices_).to(labels_.device()); }
  const ProcessGroup& processes() const { return processes_; }

  // In training, this process's share of it.
  Batch batch(int64_t step) const;
  Pass first_steps(int64_t count) const;

 private:
  friend class Loader;

  struct Rows {
    int64_t begin = 0, end = 0;
    at::Tensor images = {}, boxes = {};
  };
  Rows gather(int64_t begin, int64_t end) const;

  at::Tensor pixels_, indices_, labels_, all_boxes_, all_marks_;
  Preprocessing preprocessing_;
  ProcessGroup processes_;
  int64_t batch_size_ = 0, steps_ = 0, epoch_ = 0;
  const Augmentation* augmentation_ = nullptr;
  bool streams_ = false;
  mutable Rows gathered_;
};

// Holds a decoded Dataset, still as uint8: on the device, or else where it is, to be streamed.
class Loader {
 public:
  Loader(const Dataset& decoded, Targets targets, Preprocessing preprocessing, Placement placement);

  ImageShape shape() const { return preprocessing_.shape; }
  const Placement& placement() const { return placement_; }
  Pass in_order(const std::vector<int64_t>& indices, int64_t batch_size) const;

  // `augmentation` must outlive the pass.
  Pass shuffled(std::vector<int64_t> indices, int64_t batch_size, const Augmentation& augmentation,
                uint64_t seed, int64_t epoch) const;

 private:
  Placement placement_;
  bool streams_;
  at::Tensor pixels_;
  Targets targets_;
  Preprocessing preprocessing_;
};

}  // namespace imgnet
