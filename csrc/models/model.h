#pragma once

#include <torch/nn/module.h>

#include <cstdint>
#include <map>
#include <string>

namespace imgnet {

using NamedTensors = std::map<std::string, at::Tensor>;

// Copies each tensor of `source` into its namesake. Unless names and shapes all match, throws and copies
// nothing.
void copy_tensors(const NamedTensors& source, const NamedTensors& own);

// A network that the loop can train. A new one holds no weights until initialize() or load_state().
class Model : public torch::nn::Module {
 public:
  // Float N x C x H x W images to N x classes scores, whose softmax is the probabilities.
  virtual at::Tensor forward(const at::Tensor& images) = 0;
  // Sets what depends on the data, from a sample of training images, before the first step.
  virtual void adapt_to(const at::Tensor& /*images*/) {}
  // Fixes the random draws of the next forward pass.
  virtual void reseed(uint64_t /*seed*/) {}
  // Whether its fp32 CPU kernels beat ATen's in bf16.
  virtual bool has_fused_kernels() const { return false; }

  // Parameters and buffers, by their names in PyTorch; they are the model's own, not copies.
  virtual NamedTensors state() const;
  void load_state(const NamedTensors& source) const { copy_tensors(source, state()); }
  // `scheme` is the init option.
  void initialize(const std::string& scheme, uint64_t seed);
};

}  // namespace imgnet
