#pragma once

#include <ATen/core/Tensor.h>

#include <optional>
#include <vector>

#include "kernels/activation.h"
#include "kernels/conv_spec.h"

namespace imgnet::kernels {

// What follows a convolution and its pool: activation(x * scale + bias + residual), where defined.
struct ConvEnding {
  at::Tensor scale, bias, residual;
  Activation activation = Activation::none;
};

// A convolution's filters, laid out for the quickest CPU kernel. It knows nothing of gradients.
class PackedConv {
 public:
  enum class Method : uint8_t { patches, depthwise, winograd };
  struct Choice {
    const simd::Table* table;
    Method method;
    bool operator==(const Choice&) const = default;
  };

  // Nothing where ATen must serve.
  static std::optional<Choice> choose(const at::Tensor& input, const at::Tensor& weight,
                                      const ConvSpec& spec);
  PackedConv(Choice choice, const at::Tensor& weight, const ConvSpec& spec);

  // `winners` receives what the backward pass must know of the pool.
  at::Tensor run(const at::Tensor& input, const ConvEnding& ending, at::Tensor* winners = nullptr) const;
  const at::Tensor& filters() const { return filters_; }

 private:
  Choice choice_;
  ConvSpec spec_;
  std::vector<int64_t> weight_sizes_;
  at::Tensor filters_;
};

}  // namespace imgnet::kernels
