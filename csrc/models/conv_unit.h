#pragma once

#include <memory>
#include <vector>

#include "kernels/inverted_residual.h"
#include "kernels/memo.h"
#include "kernels/packed_conv.h"
#include "models/layers.h"

namespace imgnet {

// A convolution, BatchNorm, a residual and an activation. Where no gradient is wanted they run as one kernel.
class ConvUnit {
 public:
  // `norm` may be null.
  ConvUnit(std::shared_ptr<Layer> conv, std::shared_ptr<BatchNorm> norm, kernels::ConvSpec spec,
           kernels::Activation activation);

  at::Tensor operator()(const at::Tensor& input, const at::Tensor& residual = {}) const;
  // The units in turn, each of which must have a norm. In training on a CPU, the convolutions take over the
  // norms' work if they all can.
  static at::Tensor run_in_turn(const std::vector<ConvUnit>& units, at::Tensor x);

  // Whether it is a fixed function of that input, with no gradient. Then the norm can be folded into the
  // filters.
  bool is_fixed(const at::Tensor& input) const;
  kernels::FoldedLayer folded() const;
  // Grows whenever one of its tensors changes.
  int64_t version() const;

 private:
  struct Packed {
    kernels::PackedConv conv;
    at::Tensor bias;
  };
  // By the method, and the version of the tensors that it was made from.
  using PackedMemo = kernels::MemoByPrecision<std::pair<kernels::PackedConv::Choice, int64_t>, Packed>;

  std::shared_ptr<Layer> conv_;
  std::shared_ptr<BatchNorm> norm_;
  kernels::ConvSpec spec_;
  kernels::Activation activation_;
  std::shared_ptr<PackedMemo> packed_ = std::make_shared<PackedMemo>();
};

// body(images), computed without gradients. On a CPU each thread takes a few images through all the layers,
// which keeps them in its cache and never waits for another thread.
std::vector<at::Tensor> in_cache_sized_groups(
    const at::Tensor& images, const std::function<std::vector<at::Tensor>(const at::Tensor&)>& body);

}  // namespace imgnet
