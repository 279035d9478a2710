#include "kernels/muon.h"

#include <ATen/ATen.h>

#include <cmath>

namespace imgnet::kernels {
namespace {

// Three Newton-Schulz steps, with the quintic of Muon's authors, bring the singular values near 1.
at::Tensor orthogonalize(const at::Tensor& matrix) {
  if (matrix.size(0) > matrix.size(1)) return orthogonalize(matrix.t()).t();
  const at::Tensor x = (matrix / (matrix.norm() + 1e-12));
  // Each step multiplies x by a polynomial of x times its transpose, so the steps can be taken on that small
  // square matrix, and x multiplied once.
  at::Tensor gram = x.mm(x.t());
  at::Tensor product;
  for (int step = 0; step < 3; ++step) {
    const at::Tensor factor = at::addmm(gram, gram, gram, -4.775, 2.0315);
    factor.diagonal().add_(3.4445);
    product = step == 0 ? factor : factor.mm(product);
    if (step < 2) gram = factor.mm(gram).mm(factor);
  }
  return product.mm(x);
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
