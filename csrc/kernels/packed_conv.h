#pragma once

#include <ATen/core/Tensor.h>

#include <optional>
#include <vector>

#include "kernels/activation.h"
#include "kernels/conv_spec.h"
#include "kernels/dense.h"

namespace imgnet::kernels {

// What is done to a convolution's input or output: activation(x * scale + bias + residual), where defined.
struct Epilogue {
  at::Tensor scale, bias, residual;
  Activation activation = Activation::none;

  simd::Epilogue for_kernels() const;
};

// As autograd's functions take a tensor that may be missing.
inline std::optional<at::Tensor> if_defined(const at::Tensor& tensor) {
  return tensor.defined() ? std::optional(tensor) : std::nullopt;
}

// A convolution's filters, laid out for the quickest CPU kernel. It knows nothing of gradients.
class PackedConv {
 public:
  enum class Method : uint8_t { patches, strips, depthwise, winograd };
  struct Choice {
    const simd::Table* table;
    Method method;
    const simd::DenseKernels* products = nullptr;  // of patches and strips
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
  void multiply_patches(const simd::ConvForward& conv, int64_t pixels) const;
  void multiply_strips(const simd::ConvForward& conv, int64_t rows) const;
  void multiply_rows(const simd::ConvForward& conv, const simd::DenseRows& patches, int64_t first_pixel,
                     float* scratch) const;

  Choice choice_;
  ConvSpec spec_;
  std::vector<int64_t> weight_sizes_;
  at::Tensor filters_;
  std::optional<PackedDense> matrix_;  // in their place, for patches and strips
};

}  // namespace imgnet::kernels
