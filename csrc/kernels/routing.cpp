#include "kernels/routing.h"

#include <ATen/ATen.h>

#include "kernels/dense.h"
#include "kernels/linear.h"

namespace imgnet::kernels {

at::Tensor squash(const at::Tensor& vectors, int64_t axis) {
  const at::Tensor squares = vectors.square().sum(axis, /*keepdim=*/true) + least_square;
  return vectors * (squares.sqrt() / (1 + squares));
}

// The votes, 16 values for each pair of capsules, are never formed. The couplings weigh the primary capsules
// instead, and a class's capsule is taken back through its transforms to meet them.
at::Tensor route(const at::Tensor& primary, const at::Tensor& transforms, int64_t rounds) {
  const int64_t classes = transforms.size(0);
  const std::vector<at::Tensor> matrices = transforms.flatten(2).unbind();
  const auto gather = [&](const at::Tensor& couplings, int64_t label) {
    return couplings.defined() ? dense((primary * couplings[label]).flatten(1), matrices[label], {})
                               : dense(primary.flatten(1), matrices[label], {}) / classes;
  };
  at::Tensor couplings;  // classes x images x 1 x capsules; equal at first
  {
    const at::NoGradGuard no_grad;
    const at::Tensor logits = at::zeros({classes, primary.size(0), 1, primary.size(2)}, primary.options());
    for (int64_t round = 1; round < rounds; ++round) {
      for (int64_t label = 0; label < classes; ++label) {
        const at::Tensor wanted = matrix_product(squash(gather(couplings, label), 1), matrices[label]);
        logits[label].add_(wanted.view(primary.sizes()).mul_(primary).sum(1, /*keepdim=*/true));
      }
      couplings = logits.softmax(0);
    }
  }
  std::vector<at::Tensor> capsules(classes);
  for (int64_t label = 0; label < classes; ++label) capsules[label] = gather(couplings, label);
  return at::stack(capsules, 1);
}

}  // namespace imgnet::kernels
