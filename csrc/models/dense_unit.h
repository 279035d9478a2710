#pragma once

#include "kernels/dense.h"
#include "kernels/memo.h"
#include "models/layers.h"

namespace imgnet {

// A linear layer with what precedes and follows it. Where no gradient is wanted they run as one kernel.
class DenseUnit {
 public:
  // A convolution's filters are read as rows, with each pixel's channels together. The bias may be undefined.
  DenseUnit(at::Tensor weight, at::Tensor bias) : weight_(std::move(weight)), bias_(std::move(bias)) {}
  explicit DenseUnit(const std::shared_ptr<Layer>& layer) : DenseUnit(layer->weight, layer->bias) {}

  at::Tensor operator()(const at::Tensor& rows, kernels::DenseSteps steps = {}) const;

 private:
  using PackedMemo = kernels::MemoByPrecision<std::pair<const void*, int64_t>, kernels::PackedDense>;

  at::Tensor weight_, bias_;
  std::shared_ptr<PackedMemo> packed_ = std::make_shared<PackedMemo>();
};

}  // namespace imgnet
