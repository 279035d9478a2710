#pragma once

#include <ATen/core/Tensor.h>

#include "kernels/simd/table.h"

// A transformer's linear layers, in the precision that the thread allows.
namespace imgnet::kernels {

using simd::RowPrologue;

// residual + scale * (prologue(rows) x weight transposed + bias), where each is defined.
struct DenseSteps {
  RowPrologue prologue = RowPrologue::none;
  at::Tensor gain = {}, shift = {};  // of a layer norm
  at::Tensor bias = {}, scale = {}, residual = {};
};

// The kernels for products of that tensor's rows with that many outputs, or null where ATen must serve.
const simd::DenseKernels* dense_kernels_for(const at::Tensor& rows, int64_t outputs);

// A weight of outputs x inputs, laid out for those kernels. It knows nothing of gradients.
class PackedDense {
 public:
  PackedDense(const simd::DenseKernels& kernels, const at::Tensor& weight);

  // All the steps as one kernel.
  at::Tensor run(const at::Tensor& rows, const DenseSteps& steps = {}) const;

 private:
  const simd::DenseKernels& kernels_;
  int64_t outputs_, inputs_;
  at::Tensor panels_, scales_;
};

// The same steps with gradients and on any device.
at::Tensor dense(const at::Tensor& rows, const at::Tensor& weight, const DenseSteps& steps);

}  // namespace imgnet::kernels
