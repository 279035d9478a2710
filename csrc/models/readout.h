#pragma once

#include "models/dense_unit.h"
#include "models/layers.h"
#include "models/model.h"

namespace imgnet {

// Exemplars lie this near to a row: a Gaussian kernel of the two directions.
inline at::Tensor nearness(const at::Tensor& cosines, const at::Tensor& sharpness) {
  return ((cosines - 1) * sharpness).exp();
}

// Scores a row of features by its nearness to those of some training images, as kernel regression does. The
// distance to the nearest of them tells whether the image is familiar.
class Readout : public Initializable {
 public:
  Readout(int64_t features, int64_t exemplar_count, int64_t classes);

  void initialize(const std::string& /*scheme*/, const at::Generator& /*generator*/) override { clear(); }
  void clear() const;
  at::Tensor standardize(const at::Tensor& rows) const { return (rows - mean) * scale; }
  Answers forward(const at::Tensor& rows) const;

  at::Tensor mean, scale;
  at::Tensor exemplars, lengths;  // their standardised rows, as directions and lengths
  at::Tensor sharpness;
  at::Tensor familiar_within;
  std::shared_ptr<Layer> head;

 private:
  DenseUnit cosines_;
};

// From rows of those lengths to exemplars of those, given the cosines between them.
at::Tensor distances_between(const at::Tensor& lengths, const at::Tensor& exemplar_lengths,
                             const at::Tensor& cosines);

}  // namespace imgnet
