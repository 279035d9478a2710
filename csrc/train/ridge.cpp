#include "train/ridge.h"

#include <ATen/ATen.h>

#include <bit>
#include <map>

#include "kernels/linear.h"

namespace imgnet {
namespace {

// The inverse of the upper Cholesky factor: matrix^-1 = result x result transposed.
at::Tensor inverse_root(const at::Tensor& matrix, double penalty) {
  const at::Tensor identity = at::eye(matrix.size(0), at::kDouble);
  const at::Tensor upper = at::linalg_cholesky(matrix.to(at::kDouble) + penalty * identity, /*upper=*/true);
  return at::linalg_solve_triangular(upper, identity, /*upper=*/true).to(at::kFloat);
}

}  // namespace

Leverage leverage_of(const at::Tensor& inverse, const at::Tensor& centred_targets) {
  // Plain indexing would add up its gradient in no fixed order.
  return {[=](const at::Tensor& rows) {
            const at::Tensor places = rows.unsqueeze(2) * inverse.size(0) + rows.unsqueeze(1);
            return inverse.flatten().index_select(0, places.flatten()).view(places.sizes());
          },
          inverse.mm(centred_targets)};
}

FoldBatches::FoldBatches(const std::vector<Fold>& folds) {
  constexpr size_t rows_a_batch = 8192;  // bounds the memory
  std::map<size_t, std::vector<int64_t>> by_size;
  for (int64_t i = 0; i < std::ssize(folds); ++i) {
    if (const size_t size = folds[i].left_out.size(); size > 0)
      by_size[size <= 8 ? std::bit_ceil(size) : (size + 7) / 8 * 8].push_back(i);
  }
  for (const auto& [size, numbers] : by_size) {
    for (const at::Tensor& some : at::tensor(numbers, at::kLong).split(at::divup(rows_a_batch, size))) {
      std::vector<int64_t> left_out(some.numel() * size, -1);
      std::vector<int64_t> scored;
      for (int64_t i = 0, first = 0; i < some.numel(); ++i, first += static_cast<int64_t>(size)) {
        const Fold& fold = folds[some.const_data_ptr<int64_t>()[i]];
        std::ranges::copy(fold.left_out, left_out.begin() + first);
        for (int64_t place = 0; place < fold.scored; ++place) scored.push_back(first + place);
      }
      const at::Tensor rows = at::tensor(left_out, at::kLong).view({some.numel(), -1});
      batches_.push_back({some, rows.clamp_min(0), rows.ge(0).to(at::kFloat), at::tensor(scored, at::kLong)});
    }
  }
}

at::Tensor FoldBatches::new_residuals(const Batch& batch, const Leverage& leverage) {
  const at::Tensor present = batch.present.unsqueeze(2);
  const at::Tensor blocks =
      leverage.block(batch.left_out) * (present * present.mT()) + at::diag_embed(1 - batch.present);
  const at::Tensor residuals =
      leverage.residuals.index_select(0, batch.left_out.flatten()).unflatten(0, batch.left_out.sizes());
  return at::linalg_inv(blocks).bmm(residuals * present);
}

at::Tensor FoldBatches::predict(const Leverage& leverage, const at::Tensor& targets,
                                at::Tensor outputs) const {
  for (const Batch& batch : batches_) {
    const at::Tensor rows = batch.left_out.flatten().index_select(0, batch.scored);
    const at::Tensor residuals = new_residuals(batch, leverage).flatten(0, 1).index_select(0, batch.scored);
    outputs.index_copy_(0, rows, targets.index_select(0, rows) - residuals);
  }
  return outputs;
}

at::Tensor FoldBatches::losses_without(const Leverage& leverage, int64_t count,
                                       const std::function<at::Tensor(const at::Tensor&)>& influences) const {
  at::Tensor losses = at::zeros({count, leverage.residuals.size(1)}, at::kFloat);
  for (const Batch& batch : batches_) {
    const at::Tensor own = influences(batch.folds).gather(1, batch.left_out).unsqueeze(1);
    losses.index_copy_(0, batch.folds, own.bmm(new_residuals(batch, leverage)).squeeze(1));
  }
  return losses;
}

at::Tensor penalised_inverse(const at::Tensor& kernel, double penalty) {
  const at::Tensor penalised = kernel.detach().clone();
  penalised.diagonal().add_(penalty);
  return at::cholesky_inverse(at::linalg_cholesky(penalised)).contiguous();
}

Ridge::Ridge(const at::Tensor& kernel, at::Tensor targets, double penalty)
    : targets_(std::move(targets)), mean_(targets_.mean(0)) {
  const at::Tensor centred = targets_ - mean_;
  if (kernel.size(0) == kernel.size(1)) {
    to_basis_ = penalised_inverse(kernel, penalty);
    leverage_ = leverage_of(to_basis_, centred);
    weights_ = leverage_.residuals;
    return;
  }
  constexpr double jitter = 1e-3;  // exemplars may be nearly equal
  const at::Tensor whitening = inverse_root(kernel.slice(0, 0, kernel.size(1)), jitter);
  const at::Tensor features = kernels::row_products(kernel, whitening.t()).t().contiguous();
  to_basis_ = whitening.mm(inverse_root(kernels::row_products(features, features), penalty));
  basis_ = kernels::row_products(kernel, to_basis_.t());
  const at::Tensor coordinates = basis_.t().mm(centred);
  weights_ = to_basis_.mm(coordinates);
  leverage_ = {[basis = basis_](const at::Tensor& rows) {
                 const at::Tensor own = basis.index_select(0, rows.flatten()).unflatten(0, rows.sizes());
                 return at::eye(rows.size(1), at::kFloat) - own.bmm(own.mT());
               },
               centred - basis_.mm(coordinates)};
}

at::Tensor Ridge::cross_validate(const std::vector<Fold>& folds) const {
  return FoldBatches(folds).predict(leverage_, targets_, mean_.expand_as(targets_).clone());
}

at::Tensor Ridge::predict(const at::Tensor& kernel, const std::vector<Fold>& folds) const {
  const auto influences = [&](const at::Tensor& rows) {
    const at::Tensor coordinates = kernel.index_select(0, rows).mm(to_basis_);
    return basis_.defined() ? coordinates.mm(basis_.t()) : coordinates;
  };
  return at::addmm(mean_, kernel, weights_) -
         FoldBatches(folds).losses_without(leverage_, kernel.size(0), influences);
}

}  // namespace imgnet
