#include "models/readout.h"

namespace imgnet {

Readout::Readout(int64_t features, int64_t exemplar_count, int64_t classes)
    : mean(register_buffer("mean", at::empty({features}, at::kFloat))),
      scale(register_buffer("scale", at::empty({features}, at::kFloat))),
      exemplars(register_buffer("exemplars", at::empty({exemplar_count, features}, at::kFloat))),
      lengths(register_buffer("lengths", at::empty({exemplar_count}, at::kFloat))),
      sharpness(register_buffer("sharpness", at::empty({}, at::kFloat))),
      familiar_within(register_buffer("familiar_within", at::empty({}, at::kFloat))),
      head(register_module("head", Layer::linear(exemplar_count, classes))),
      cosines_(exemplars, {}) {}

void Readout::clear() const {
  for (const at::Tensor& tensor : {mean, exemplars, lengths, familiar_within, head->weight, head->bias})
    tensor.detach().zero_();
  for (const at::Tensor& tensor : {scale, sharpness}) tensor.fill_(1);
}

Answers Readout::forward(const at::Tensor& rows) const {
  const at::Tensor standard = standardize(rows);
  const at::Tensor length = standard.norm(2, 1, /*keepdim=*/true).clamp_min(1e-12);
  const at::Tensor cosines =
      kernels::ScopedProducts::allowed() == kernels::Precision::int16 && !is_training()
          ? cosines_(standard / length)
          : kernels::linear(standard / length, exemplars, at::zeros_like(lengths), kernels::no_activation);
  const at::Tensor scores = head->project(nearness(cosines, sharpness));
  if (is_training()) return {scores};
  return {scores, distances_between(length.squeeze(1), lengths, cosines).amin(1).le(familiar_within)};
}

at::Tensor distances_between(const at::Tensor& lengths, const at::Tensor& exemplar_lengths,
                             const at::Tensor& cosines) {
  const at::Tensor column = lengths.unsqueeze(1);
  return (column.square() + exemplar_lengths * (exemplar_lengths - 2 * column * cosines)).clamp_min(0).sqrt();
}

}  // namespace imgnet
