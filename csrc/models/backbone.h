#pragma once

#include <functional>
#include <vector>

#include "models/conv_unit.h"
#include "models/network.h"

namespace imgnet {

// A network of BatchNorm convolutions in stages, the last of which ends in the features.
class Backbone : public Network {
 public:
  at::Tensor features(const at::Tensor& images) override { return through(images, stages_.size()); }
  // The output of that stage, and of each later one.
  std::vector<at::Tensor> outputs_from(size_t stage, const at::Tensor& images) const;
  std::pair<at::Tensor, at::Tensor> trace(const at::Tensor& images) override;
  void freeze(int64_t stages) override;
  CpuKernels cpu_kernels() const override { return CpuKernels::fp32; }

 protected:
  using Block = std::function<at::Tensor(const at::Tensor&)>;
  struct UnitShape {
    int64_t inputs, outputs, kernel;
    kernels::ConvSpec spec;  // but for the padding, which keeps the size
    kernels::Activation activation;
  };

  // Parts and blocks join the stage last begun.
  void begin_stage() { stages_.emplace_back(); }
  void add_block(Block block) { stages_.back().blocks.push_back(std::move(block)); }
  template <typename Part>
  std::shared_ptr<Part> add_part(const std::string& name, std::shared_ptr<Part> part) {
    stages_.back().parts.push_back(part);
    return add(name, std::move(part));
  }
  ConvUnit add_unit(const std::string& conv_name, const std::string& norm_name, UnitShape shape);
  at::Tensor run_stages(at::Tensor x, size_t begin, size_t end) const;
  bool has_frozen_stages() const { return frozen_ > 0; }

 private:
  struct Stage {
    std::vector<Block> blocks;
    std::vector<std::shared_ptr<torch::nn::Module>> parts;
  };

  at::Tensor through(const at::Tensor& images, size_t stages) const;

  std::vector<Stage> stages_;
  size_t frozen_ = 0;
};

}  // namespace imgnet
