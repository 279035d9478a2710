#include "models/familiarity.h"

#include "models/whitening.h"

namespace imgnet {

Familiarity::Familiarity(int64_t features)
    : mean_(register_buffer("mean", at::empty({features}, at::kFloat))),
      whitening_(register_buffer("whitening", at::empty({features, features}, at::kFloat))),
      slope_(register_buffer("slope", at::empty({}, at::kFloat))),
      bias_(register_buffer("bias", at::empty({}, at::kFloat))) {}

void Familiarity::initialize(const std::string& /*scheme*/, const at::Generator& /*generator*/) {
  for (const at::Tensor& tensor : {mean_, whitening_, slope_}) tensor.zero_();
  bias_.fill_(20);
}

at::Tensor Familiarity::log_distances(const at::Tensor& rows) const {
  return ((rows - mean_).mm(whitening_).square().mean(1, /*keepdim=*/true) + 1e-6).log();
}

void Familiarity::fit(const at::Tensor& training, const at::Tensor& held_out) const {
  mean_.copy_(training.mean(0));
  const auto [energies, directions] = principal_directions(training - mean_);
  whitening_.copy_(directions * (energies + 0.03 * energies.mean() + 1e-12).rsqrt());
  // Even odds lie three deviations out, and past every held-out object but the strangest hundredth.
  const at::Tensor distances = log_distances(held_out);
  const at::Tensor deviation = distances.std().clamp_min(0.1);
  slope_.copy_(3 / deviation);
  bias_.copy_(slope_ * at::maximum(distances.mean() + 3 * deviation, distances.quantile(0.99)));
}

}  // namespace imgnet
