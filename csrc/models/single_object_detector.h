#pragma once

#include "models/model.h"

namespace imgnet {

// A model that locates one object, then reads its class from what lies inside the box. Its rows have a score
// for each class, one for nothing at all, and the box: classes + 5 values.
class SingleObjectDetector : public Model {
 public:
  explicit SingleObjectDetector(int64_t crop_side) : crop_side_(crop_side) {}

  at::Tensor forward(const at::Tensor& images) override { return find(images, /*mirrored_too=*/false); }
  // The first of the extras is the regions to read: rows of a box and an angle, for the images in turn and
  // again.
  Outputs training_outputs(const at::Tensor& images, const std::vector<at::Tensor>& extras) override;
  bool repeats_exactly() const override { return true; }
  CpuKernels cpu_kernels() const override { return CpuKernels::fp32; }
  at::Tensor subjects(const at::Tensor& images, const at::Tensor& boxes) const override;

 protected:
  struct Reading {
    at::Tensor logits;            // for each real class, against 0 for nothing
    at::Tensor familiarity = {};  // a column of logits, if the model has any
  };

  // Fills the boxes, and the objectness if it has several cells.
  virtual Outputs locate(const at::Tensor& images) = 0;
  // The first `images` crops are one for each image, and any others are further views.
  virtual Reading read(const at::Tensor& crops, int64_t images) = 0;

  at::Tensor find(const at::Tensor& images, bool mirrored_too);

 private:
  int64_t crop_side_;
};

}  // namespace imgnet
