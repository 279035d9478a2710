#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <vector>

// Kernel ridge regression, and what it would have said of a row had some rows been left out of the fit. That
// has a closed form (Allen, 1974), so nothing is fitted twice. All tensors are on the CPU.
namespace imgnet {

// Rows of a fit that are left out together, of which the first `scored` are predicted.
struct Fold {
  std::vector<int64_t> left_out;
  int64_t scored;
};

// Leaving out the rows S changes their residuals to block(S)^-1 x residuals[S].
struct Leverage {
  std::function<at::Tensor(const at::Tensor& rows)> block;  // folds x size to folds x size x size
  at::Tensor residuals;
};

// For a fit with every row as an exemplar, from the inverse of its penalised kernel matrix. Gradients flow.
Leverage leverage_of(const at::Tensor& inverse, const at::Tensor& centred_targets);

// Folds of like sizes, padded so that they are solved together.
class FoldBatches {
 public:
  explicit FoldBatches(const std::vector<Fold>& folds);

  // `outputs`, with each scored row replaced by its left-out prediction.
  at::Tensor predict(const Leverage& leverage, const at::Tensor& targets, at::Tensor outputs) const;
  // For new rows, one for each fold: by how much their outputs fall without it. `influences` gives those of
  // the fit's rows on some of them.
  at::Tensor losses_without(const Leverage& leverage, int64_t count,
                            const std::function<at::Tensor(const at::Tensor&)>& influences) const;

 private:
  struct Batch {
    at::Tensor folds, left_out, present;  // their numbers; and folds x size, of rows and of which are real
    at::Tensor scored;                    // places in that
  };
  static at::Tensor new_residuals(const Batch& batch, const Leverage& leverage);

  std::vector<Batch> batches_;
};

at::Tensor penalised_inverse(const at::Tensor& kernel, double penalty);

class Ridge {
 public:
  // `kernel` is rows x exemplars, and the exemplars are the first rows. With fewer of them than rows, this is
  // Nystrom's approximation.
  Ridge(const at::Tensor& kernel, at::Tensor targets, double penalty);

  // outputs = kernel x weights + mean
  const at::Tensor& weights() const { return weights_; }
  const at::Tensor& mean() const { return mean_; }

  // Rows that no fold scores get the mean.
  at::Tensor cross_validate(const std::vector<Fold>& folds) const;
  // For new rows. If there are folds, each row's own is left out of the fit.
  at::Tensor predict(const at::Tensor& kernel, const std::vector<Fold>& folds = {}) const;

 private:
  at::Tensor targets_, mean_, weights_;
  at::Tensor to_basis_, basis_;  // a row's influence on a new one is kernel x to_basis x basis transposed
  Leverage leverage_;
};

}  // namespace imgnet
