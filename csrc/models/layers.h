#pragma once

#include <torch/nn/module.h>

#include <memory>
#include <string>

#include "kernels/batch_norm.h"
#include "kernels/linear.h"

// torch::nn's own layers draw from the process's generator, and fill their memory before a model file's
// claims about their size can be checked. These stay empty until initialize().
namespace imgnet {

class Initializable : public torch::nn::Module {
 public:
  // `scheme` is the init option.
  virtual void initialize(const std::string& scheme, const at::Generator& generator) = 0;
};

// The weight and bias of a convolution or a linear layer.
class Layer : public Initializable {
 public:
  static std::shared_ptr<Layer> linear(int64_t inputs, int64_t outputs);
  static std::shared_ptr<Layer> convolution(int64_t inputs, int64_t outputs, int64_t kernel);
  // A convolution without a bias.
  static std::shared_ptr<Layer> filters(int64_t inputs, int64_t outputs, int64_t kernel);
  Layer(const at::Tensor& empty_weight, bool with_bias);

  void initialize(const std::string& scheme, const at::Generator& generator) override;
  // As a linear layer, then a leaky ReLU of that slope.
  at::Tensor project(const at::Tensor& rows, double slope = kernels::no_activation) const {
    return kernels::linear(rows, weight.flatten(1), bias, slope);
  }

  at::Tensor weight, bias;
};

// As torch.nn.BatchNorm1d and 2d, with their defaults.
class BatchNorm : public Initializable {
 public:
  explicit BatchNorm(int64_t features);

  void initialize(const std::string& scheme, const at::Generator& generator) override;
  at::Tensor forward(const at::Tensor& input, kernels::Activation activation = kernels::Activation::none);
  // In training, the same as a scale and a bias, from the means of `count` pixels and of their squares.
  std::pair<at::Tensor, at::Tensor> from_moments(const at::Tensor& moments, int64_t count);
  bool measures_batches() const { return is_training() && !keeps_statistics; }
  // Grows whenever one of its tensors changes.
  int64_t version() const;

  kernels::NormTensors tensors;
  double momentum = 0.1;
  bool keeps_statistics = false;  // in training too

 private:
  at::Tensor batches_;
};

// As torch.nn.LayerNorm over the last axis.
class LayerNorm : public Initializable {
 public:
  explicit LayerNorm(int64_t features);

  void initialize(const std::string& scheme, const at::Generator& generator) override;
  at::Tensor forward(const at::Tensor& rows) const;

  at::Tensor weight, bias;
};

// A factor for each feature of a residual branch.
class LayerScale : public Initializable {
 public:
  explicit LayerScale(int64_t features);

  void initialize(const std::string& scheme, const at::Generator& generator) override;

  at::Tensor gamma;
};

}  // namespace imgnet
