#pragma once

#include "models/model.h"
#include "models/readout.h"

namespace imgnet {

// A pretrained net under a kernel head, which reads several of its stages, and those of a frozen partner.
// Views are averaged before the head.
class TransferNet : public Model {
 public:
  // The nets have no heads. The partner's may be null.
  TransferNet(FeatureSource backbone, FeatureSource partner, int64_t exemplars, int64_t classes,
              std::string views);

  at::Tensor forward(const at::Tensor& images) override { return read_out(features(images)).scores; }
  at::Tensor predict(const at::Tensor& images) override { return answer(images).scores; }
  Answers answer(const at::Tensor& images) override { return read_out(features_over_views(images)); }
  std::string views() const override { return views_; }
  std::pair<at::Tensor, at::Tensor> trace(const at::Tensor& images) override;

  at::Tensor features(const at::Tensor& images) override;
  at::Tensor embed(const at::Tensor& images) override;
  std::vector<FeatureSource> feature_sources() override { return sources_; }
  Layer* head() const override { return readout_->head.get(); }
  Readout* readout() const override { return readout_.get(); }

  bool repeats_exactly() const override { return sources_.back().net->repeats_exactly(); }
  CpuKernels cpu_kernels() const override { return sources_.back().net->cpu_kernels(); }
  bool may_change(const std::string& /*name*/) const override { return false; }
  NamedTensors state() const override;
  NamedTensors starting_state(NamedTensors source) const override;
  NamedTensors reusable_state() const override;
  void freeze(int64_t stages) override { sources_.back().net->freeze(stages); }

 private:
  Answers read_out(const at::Tensor& rows) const;

  std::vector<FeatureSource> sources_;  // the backbone last
  std::shared_ptr<Readout> readout_;
  std::string views_;
};

}  // namespace imgnet
