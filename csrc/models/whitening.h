#pragma once

#include "models/layers.h"

namespace imgnet {

// From one patch a row: the energy along each principal direction, rising, and the directions as columns.
std::pair<at::Tensor, at::Tensor> principal_directions(const at::Tensor& patches);

// A fixed matrix that decorrelates the values in a patch of pixels. Neighbouring pixels are nearly equal,
// which otherwise leaves fine detail with tiny gradients.
class Whitening : public Initializable {
 public:
  explicit Whitening(int64_t values);

  void initialize(const std::string& scheme, const at::Generator& generator) override;
  // From one patch a row. Afterwards, patches x matrix has variance 1.
  void fit(const at::Tensor& patches) const;

  at::Tensor matrix;
};

}  // namespace imgnet
