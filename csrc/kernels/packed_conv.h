#pragma once

#include <ATen/core/Tensor.h>

#include <optional>
#include <vector>

#include "kernels/activation.h"
#include "kernels/conv_spec.h"

namespace imgnet::kernels {

// What is done to a convolution's input or output: activation(x * scale + bias + residual), where defined.
struct Epilogue {
  at::Tensor scale, bias, residual;
  Activation activation = Activation::none;

  simd::Epilogue for_kernels() const;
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
  // For an input of that type and device, which may have a gradient though this one has none.
  static std::optional<Choice> choose(const at::Tensor& input, bool input_learns, const at::Tensor& weight,
                                      const ConvSpec& spec);
  PackedConv(Choice choice, const at::Tensor& weight, const ConvSpec& spec);

  // What training asks of a convolution besides its output.
  struct Training {
    Epilogue prologue;        // this and the sums are for Winograd's method alone
    at::Tensor sums;          // images x 2 x filters to fill, as in simd::ConvForward; or undefined
    at::Tensor winners = {};  // receives what the backward pass must know of the pool
  };
  at::Tensor run(const at::Tensor& input, Epilogue epilogue, Training* training = nullptr) const;
  const at::Tensor& filters() const { return filters_; }

 private:
  Choice choice_;
  ConvSpec spec_;
  std::vector<int64_t> weight_sizes_;
  at::Tensor filters_;
};

}  // namespace imgnet::kernels
