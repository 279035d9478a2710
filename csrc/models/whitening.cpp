#include "models/whitening.h"

namespace imgnet {

std::pair<at::Tensor, at::Tensor> principal_directions(const at::Tensor& patches) {
  const at::Tensor rows = patches.to(at::kCPU, at::kDouble);
  const auto [energies, directions] = at::linalg_eigh(rows.t().mm(rows) / rows.size(0));
  return {energies.clamp_min(0), directions};
}

Whitening::Whitening(int64_t values)
    : matrix(register_buffer("matrix", at::empty({values, values}, at::kFloat))) {}

void Whitening::initialize(const std::string& /*scheme*/, const at::Generator& /*generator*/) {
  matrix.copy_(at::eye(matrix.size(0)));
}

void Whitening::fit(const at::Tensor& patches) const {
  const auto [energies, directions] = principal_directions(patches);
  // The floor keeps directions that hold only noise from being blown up.
  const at::Tensor floored = energies + 0.005 * energies.mean() + 1e-12;
  const at::Tensor variance = (energies / floored).mean().clamp_min(1e-3);
  matrix.copy_(directions * (floored * variance).rsqrt());
}

}  // namespace imgnet
