#pragma once

#include <ATen/core/Tensor.h>

#include "kernels/activation.h"

namespace imgnet::kernels {

inline constexpr double norm_epsilon = 1e-5;

struct NormTensors {
  at::Tensor weight, bias, mean, variance;
};

// at::batch_norm, then the activation. In training it moves the mean and the variance by `momentum`.
at::Tensor batch_norm(const at::Tensor& input, const NormTensors& norm, bool training, double momentum,
                      Activation activation);

// Moves the running mean and variance towards those of a batch of `count` pixels.
void track_statistics(const NormTensors& running, const NormTensors& batch, int64_t count, double momentum);

// The norm with those statistics, as x * scale + bias.
std::pair<at::Tensor, at::Tensor> as_scale_and_bias(const NormTensors& norm);

}  // namespace imgnet::kernels
