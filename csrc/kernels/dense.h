#pragma once

#include <ATen/core/Tensor.h>

#include "kernels/simd/table.h"

// Linear layers and 1 x 1 convolutions, in the precision that the thread allows.
namespace imgnet::kernels {

using simd::RowPrologue;

// residual + scale * (prologue(rows) x weight transposed + bias), where each is defined.
struct DenseSteps {
  RowPrologue prologue = RowPrologue::none;
  at::Tensor gain = {}, shift = {};  // of a layer norm
  at::Tensor bias = {}, scale = {}, residual = {};
};

// The kernels for a product of those widths with values like that tensor's, or null where ATen must serve.
const simd::DenseKernels* dense_kernels_for(const at::Tensor& like, int64_t inputs, int64_t outputs);

// A weight of outputs x inputs, laid out for those kernels. It knows nothing of gradients.
class PackedDense {
 public:
  PackedDense(const simd::DenseKernels& kernels, const at::Tensor& weight);

  // All the steps as one kernel.
  at::Tensor run(const at::Tensor& rows, const DenseSteps& steps = {}) const;

  // For other kernels. The epilogue's scale must be `scale_with` its own, and `scratch` as DenseSizes has it.
  void multiply(const simd::DenseRows& rows, const simd::Epilogue& epilogue, float* result,
                float* scratch) const {
    kernels_.multiply({rows, panels(), outputs_, epilogue, result, outputs_}, scratch);
  }
  // Either may be undefined, for ones.
  at::Tensor scale_with(const at::Tensor& scale = {}) const;
  const float* panels() const { return panels_.const_data_ptr<float>(); }
  const simd::DenseKernels& kernels() const { return kernels_; }

 private:
  const simd::DenseKernels& kernels_;
  int64_t outputs_, inputs_;
  at::Tensor panels_, scales_;
};

// The same steps with gradients and on any device.
at::Tensor dense(const at::Tensor& rows, const at::Tensor& weight, const DenseSteps& steps);

}  // namespace imgnet::kernels
