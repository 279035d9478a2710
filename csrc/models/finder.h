#pragma once

#include "models/model.h"

namespace imgnet {

// A model that locates one object, then reads its class from what lies inside the box. Its last class stands
// for nothing at all, and its rows end in the box: classes + 4 values.
class Finder : public Model {
 public:
  explicit Finder(int64_t crop_side) : crop_side_(crop_side) {}

  at::Tensor forward(const at::Tensor& images) override { return find(images, /*mirrored_too=*/false); }
  Guess guess(const at::Tensor& images, const at::Tensor& regions) override;
  bool repeats_exactly() const override { return true; }
  CpuKernels cpu_kernels() const override { return CpuKernels::fp32; }
  at::Tensor crop_to(const at::Tensor& images, const at::Tensor& regions) const;

 protected:
  struct Reading {
    at::Tensor logits;            // for each real class, against 0 for nothing
    at::Tensor familiarity = {};  // a column of logits, if the model has any
  };

  // Fills a Guess's boxes, and its presence if it has several cells.
  virtual Guess locate(const at::Tensor& images) = 0;
  // The first `images` crops are one for each image, and any others are further views.
  virtual Reading read(const at::Tensor& crops, int64_t images) = 0;

  at::Tensor find(const at::Tensor& images, bool mirrored_too);

 private:
  int64_t crop_side_;
};

}  // namespace imgnet
