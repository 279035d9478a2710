#pragma once

#include <functional>
#include <vector>

#include "models/conv_unit.h"
#include "models/network.h"

namespace imgnet {

// The map that a stage makes: its channels, and how many pixels of the image lie between its cells.
struct StageInfo {
  int64_t width, stride;
};

// A network in stages, each of which makes a map of features. The last map is pooled into a row. With no
// classes, it is a trunk for a detector: it ends at its last general-purpose map, and has no pool and no
// head.
class Backbone : public Network {
 public:
  const std::vector<StageInfo>& stages() const { return infos_; }
  // The maps of that stage and of each later one.
  std::vector<at::Tensor> maps_from(size_t stage, const at::Tensor& images) const;
  at::Tensor pool(const at::Tensor& last_map) const { return pool_(last_map); }

  at::Tensor features(const at::Tensor& images) override {
    return through(images, stages_.size(), /*pooled=*/true);
  }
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
  void begin_stage(StageInfo info);
  void set_pool(Block pool) { pool_ = std::move(pool); }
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

  at::Tensor through(const at::Tensor& images, size_t stages, bool pooled = false) const;

  std::vector<Stage> stages_;
  std::vector<StageInfo> infos_;
  Block pool_;
  size_t frozen_ = 0;
};

using BackboneMaker = std::function<std::shared_ptr<Backbone>(int64_t classes)>;

}  // namespace imgnet
