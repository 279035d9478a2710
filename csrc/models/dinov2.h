#pragma once

#include "image/shape.h"
#include "models/backbone.h"

namespace imgnet {

// DINOv2's ViT-S/14 (Oquab and others, 2023), with the tensor names of timm's vit_small_patch14_dinov2. It
// takes any size: images are padded to whole patches, and the position embedding is resampled to them.
class DinoV2 : public Backbone {
 public:
  static constexpr int64_t patch_side = 14;

  DinoV2(ImageShape input, int64_t classes);

  std::pair<at::Tensor, at::Tensor> trace(const at::Tensor& images) override;
  void initialize(const std::string& scheme, uint64_t seed) override;
  void freeze(int64_t stages) override;
  CpuKernels cpu_kernels() const override { return CpuKernels::any_but_amx; }

 private:
  Tap tap(const at::Tensor& tokens, const at::Tensor& images) const override;
  // The first two stages added nothing to a head on the suite.
  size_t first_read_stage() const override { return 2; }
  void add_transformer_block(const std::string& name);
  at::Tensor positions(int64_t rows, int64_t columns) const;

  at::Tensor class_token_, positions_;
  std::shared_ptr<LayerNorm> norm_;
  mutable kernels::Memo<std::tuple<int64_t, int64_t, int64_t, const void*>, at::Tensor> resampled_;
};

}  // namespace imgnet
