#pragma once

#include <functional>
#include <vector>

#include "models/conv_unit.h"
#include "models/network.h"

namespace imgnet {

// The map that a stage makes: its channels, and how many pixels of the image lie between its cells.
struct StageInfo {
  int64_t width, stride;
  int64_t token_width = 0;  // of a row that it keeps beside the map, for the whole image
};

// A network in stages, each of which makes a map of features. The last map is pooled into a row. With no
// classes, it is a trunk for a detector: it ends at its last general-purpose map, and has no pool and no
// head. With `no_head` for its classes it is whole but for that, and its features are those of several
// stages.
class Backbone : public Network {
 public:
  const std::vector<StageInfo>& stages() const { return infos_; }
  // The maps of that stage and of each later one.
  std::vector<at::Tensor> maps_from(size_t first, const at::Tensor& images) const;
  at::Tensor pool(const at::Tensor& last_map) const { return pool_(last_map); }

  at::Tensor features(const at::Tensor& images) override;
  std::vector<int64_t> feature_widths() const override;
  std::pair<at::Tensor, at::Tensor> trace(const at::Tensor& images) override;
  void freeze(int64_t stages) override;
  CpuKernels cpu_kernels() const override { return CpuKernels::any; }

 protected:
  using Block = std::function<at::Tensor(const at::Tensor&)>;
  struct UnitShape {
    int64_t inputs, outputs, kernel;
    kernels::ConvSpec spec;  // but for the padding, which keeps the size
    kernels::Activation activation;
  };
  // What a stage's output shows to others. The token may be undefined.
  struct Tap {
    at::Tensor map, token;
  };

  virtual Tap tap(const at::Tensor& output, const at::Tensor& /*images*/) const { return {output, {}}; }
  // The first whose means are among the features.
  virtual size_t first_read_stage() const { return 1; }

  // Parts and blocks join the stage last begun.
  void begin_stage(StageInfo info);
  // `own_width` is that of the pooled row, if it says more than the last stage's means and token.
  void set_pool(Block pool, int64_t own_width = 0);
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
  // What is wanted of a stage's output, if anything.
  using Reader = std::function<at::Tensor(size_t stage, const at::Tensor& output)>;

  std::vector<at::Tensor> read_stages(const at::Tensor& images, const Reader& read) const;
  at::Tensor summarize(size_t stage, const Tap& tapped) const;

  std::vector<Stage> stages_;
  std::vector<StageInfo> infos_;
  Block pool_;
  int64_t pool_width_ = 0;
  size_t frozen_ = 0;
};

using BackboneMaker = std::function<std::shared_ptr<Backbone>(int64_t classes)>;

}  // namespace imgnet
