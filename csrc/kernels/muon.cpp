#include "kernels/muon.h"

#include <ATen/ATen.h>

#include <cmath>

#include "kernels/linear.h"

namespace imgnet::kernels {
namespace {

// Three Newton-Schulz steps, with the quintic of Muon's authors, bring the singular values near 1.
at::Tensor orthogonalize(const at::Tensor& matrix) {
  if (matrix.size(0) > matrix.size(1)) return orthogonalize(matrix.t()).t();
  // Each step multiplies the matrix by a polynomial of itself times its transpose, so the steps can be taken
  // on that small square matrix, and the large one multiplied once.
  at::Tensor gram = matrix_product(matrix, matrix.t());
  const at::Tensor squared_norm = gram.diagonal().sum() + 1e-24;
  gram.div_(squared_norm);
  at::Tensor product;
  for (int step = 0; step < 3; ++step) {
    const at::Tensor factor = matrix_product(gram, gram).mul_(2.0315).add_(gram, -4.775);
    factor.diagonal().add_(3.4445);
    product = step == 0 ? factor : matrix_product(factor, product);
    if (step < 2) gram = matrix_product(matrix_product(factor, gram), factor);
  }
  return matrix_product(product.mul_(squared_norm.rsqrt()), matrix);
}

}  // namespace

void muon_step(const at::Tensor& weight, const at::Tensor& gradient, const at::Tensor& momentum,
               const at::Tensor& rate, double beta) {
  const auto rows = [](const at::Tensor& filters) { return filters.permute({0, 2, 3, 1}).flatten(1); };
  momentum.lerp_(gradient, 1 - beta);
  const at::Tensor direction = orthogonalize(rows(gradient.lerp(momentum, beta)));
  const at::Tensor norm = weight.norm();
  const auto rank = static_cast<double>(std::min(direction.size(0), direction.size(1)));
  const at::Tensor filters = weight.permute({0, 2, 3, 1});
  filters.addcmul_(direction.reshape(filters.sizes()), norm * rate, -1 / std::sqrt(rank));
  weight.mul_(norm / weight.norm().clamp_min_(1e-12));
}

}  // namespace imgnet::kernels
