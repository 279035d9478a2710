#pragma once

#include "tasks/labelling.h"
#include "train/ridge.h"

namespace imgnet {

// How a head compares two rows of standardised features.
struct KernelSettings {
  at::Tensor shares;  // of each part of the features in a row's squared length
  bool linear;        // or else Gaussian
  double sharpness = 0.5, penalty = 0.02;

  // From the rows' dot products, and their lengths.
  at::Tensor kernel(const at::Tensor& products, const at::Tensor& lengths, const at::Tensor& other_lengths,
                    const at::Tensor& own_sharpness = {}) const;
};

// Wide parts say more, but not in step with their width.
KernelSettings usual_kernel(const std::vector<int64_t>& widths, bool linear);

// A regression's outputs, near 0 and 1, on about the scale of logits.
inline at::Tensor as_rough_logits(const at::Tensor& outputs) { return 8 * (outputs - 0.5); }

// Lowers the loss of the left-out predictions of the rows `judged`, by a few steps along its gradient.
// Flowers want the last stage alone, and textures the first ones. Each of `parts` has a mean squared length
// of 1.
KernelSettings search_kernel(KernelSettings start, const std::vector<at::Tensor>& parts,
                             const at::Tensor& indicators, const std::vector<Fold>& folds,
                             const at::Tensor& judged, const Labelling& task, Observer& observer);

}  // namespace imgnet
