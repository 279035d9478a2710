#pragma once

#include <ATen/core/Tensor.h>

#include <optional>

#include "kernels/activation.h"
#include "kernels/dense.h"

namespace imgnet::kernels {

// Filters and their biases, with any norm folded in. They are undefined for a layer that is left out.
struct FoldedLayer {
  at::Tensor weight, bias;
};

// A MobileNet's block: a 1 x 1 expansion, a depthwise filter, a squeeze-and-excitation gate, and a 1 x 1
// projection.
struct InvertedResidualLayers {
  FoldedLayer expansion, filter, squeeze, excitation, projection;
  int64_t stride;
  Activation activation;
  bool adds_input;
};

// The block as one CPU kernel, in the precision that the thread allows. It knows nothing of gradients.
class PackedInvertedResidual {
 public:
  // There must be kernels for `like`, and every width must be a multiple of 8; of 16, with no expansion.
  PackedInvertedResidual(const at::Tensor& like, const InvertedResidualLayers& layers);

  at::Tensor run(const at::Tensor& input) const;

 private:
  class Product {
   public:
    Product(const at::Tensor& like, const FoldedLayer& layer, int64_t inputs, int64_t outputs);

    simd::Epilogue epilogue(Activation activation = Activation::none, const float* residual = nullptr) const;

    PackedDense matrix;

   private:
    at::Tensor scale_, bias_;
  };
  struct Image {
    simd::ExpandedConv conv;
    const float* input;
    float* output;
  };

  void run_in_bands(const Image& image) const;
  void run_with_gate(const Image& image) const;
  void project(const Image& image, const float* filtered, int64_t first_pixel, int64_t pixels,
               const float* gate, float* scratch) const;
  int64_t scratch_size(const simd::ExpandedConv& conv, int64_t output_rows) const;

  int64_t inputs_, channels_, squeezed_ = 0, outputs_, kernel_, stride_;
  Activation activation_;
  bool adds_input_;
  const simd::DenseKernels& kernels_;  // of the expansion
  std::optional<Product> expansion_, squeeze_, excitation_;
  Product projection_;
  at::Tensor taps_, bias_;
};

}  // namespace imgnet::kernels
