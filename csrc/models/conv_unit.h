#pragma once

#include <memory>
#include <mutex>

#include "kernels/packed_conv.h"
#include "models/layers.h"

namespace imgnet {

// Keeps a PackedConv, and what ends it, until the tensors they were made from change. Threads may share one.
class PackedCache {
 public:
  struct Entry {
    kernels::PackedConv conv;
    kernels::ConvEnding ending;
  };

  // Null where ATen must serve. `norm` may be null.
  std::shared_ptr<const Entry> get(const at::Tensor& input, const at::Tensor& weight,
                                   const kernels::ConvSpec& spec, const BatchNorm* norm);

 private:
  std::mutex mutex_;
  std::shared_ptr<const Entry> entry_;
  kernels::PackedConv::Choice choice_{};
  int64_t version_ = 0;
};

// A convolution, BatchNorm, a residual and an activation. Where no gradient is wanted they run as one kernel.
class ConvUnit {
 public:
  // `norm` may be null.
  ConvUnit(std::shared_ptr<Layer> conv, std::shared_ptr<BatchNorm> norm, kernels::ConvSpec spec,
           kernels::Activation activation);

  at::Tensor operator()(const at::Tensor& input, const at::Tensor& residual = {}) const;

 private:
  std::shared_ptr<Layer> conv_;
  std::shared_ptr<BatchNorm> norm_;
  kernels::ConvSpec spec_;
  kernels::Activation activation_;
  std::shared_ptr<PackedCache> cache_ = std::make_shared<PackedCache>();
};

// body(images), computed without gradients. On a CPU each thread takes a few images through all the layers,
// which keeps them in its cache and never waits for another thread.
at::Tensor in_cache_sized_groups(const at::Tensor& images,
                                 const std::function<at::Tensor(const at::Tensor&)>& body);

}  // namespace imgnet
