#pragma once

#include <optional>

#include "models/conv_unit.h"

namespace imgnet {

// A MobileNet's block. Where no gradient is wanted, it runs on a CPU as one kernel.
class InvertedResidual {
 public:
  struct Parts {
    std::optional<ConvUnit> expansion;
    ConvUnit filter;
    std::shared_ptr<Layer> squeeze, excitation;  // or null
    ConvUnit projection;
    int64_t stride;
    kernels::Activation activation;
    bool adds_input;
  };
  explicit InvertedResidual(Parts parts) : parts_(std::move(parts)) {}

  at::Tensor operator()(const at::Tensor& input) const;

 private:
  using PackedMemo =
      kernels::MemoByPrecision<std::pair<const void*, int64_t>, kernels::PackedInvertedResidual>;

  at::Tensor gated(const at::Tensor& maps) const;
  kernels::InvertedResidualLayers folded() const;
  int64_t version() const;

  Parts parts_;
  std::shared_ptr<PackedMemo> packed_ = std::make_shared<PackedMemo>();
};

}  // namespace imgnet
