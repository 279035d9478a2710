#include "models/dense_unit.h"

namespace imgnet {

at::Tensor DenseUnit::operator()(const at::Tensor& rows, kernels::DenseSteps steps) const {
  steps.bias = bias_;
  const auto matrix = [&] { return weight_.dim() == 2 ? weight_ : weight_.permute({0, 2, 3, 1}).flatten(1); };
  const simd::DenseKernels* const fused = kernels::dense_kernels_for(rows, rows.size(-1), weight_.size(0));
  if (fused == nullptr || (at::GradMode::is_enabled() && (rows.requires_grad() || weight_.requires_grad())))
    return kernels::dense(rows, matrix(), steps);
  const auto pack = [&] { return kernels::PackedDense(*fused, matrix()); };
  return packed_->get({fused, weight_._version()}, pack)->run(rows, steps);
}

}  // namespace imgnet
