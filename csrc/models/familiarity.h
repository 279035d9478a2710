#pragma once

#include "models/layers.h"

namespace imgnet {

// How like the training objects something is, by the Mahalanobis distance of its features (Lee and others,
// 2018). A net that has seen only plain backgrounds would otherwise take any striking thing for an object.
class Familiarity : public Initializable {
 public:
  explicit Familiarity(int64_t features);

  // Until fit(), everything is familiar.
  void initialize(const std::string& scheme, const at::Generator& generator) override;
  // Held-out objects show how far a new one may lie.
  void fit(const at::Tensor& training, const at::Tensor& held_out) const;
  // A logit for each row, as a column.
  at::Tensor forward(const at::Tensor& rows) const { return bias_ - slope_ * log_distances(rows); }

 private:
  at::Tensor log_distances(const at::Tensor& rows) const;

  at::Tensor mean_, whitening_, slope_, bias_;
};

}  // namespace imgnet
