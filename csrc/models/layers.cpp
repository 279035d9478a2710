#include "models/layers.h"

#include <cmath>

namespace imgnet {

namespace {

at::Tensor empty_filters(int64_t inputs, int64_t outputs, int64_t kernel) {
  return at::empty({outputs, inputs, kernel, kernel}, at::kFloat, at::MemoryFormat::ChannelsLast);
}

}  // namespace

std::shared_ptr<Layer> Layer::linear(int64_t inputs, int64_t outputs) {
  return std::make_shared<Layer>(at::empty({outputs, inputs}, at::kFloat), true);
}

std::shared_ptr<Layer> Layer::convolution(int64_t inputs, int64_t outputs, int64_t kernel) {
  return std::make_shared<Layer>(empty_filters(inputs, outputs, kernel), true);
}

std::shared_ptr<Layer> Layer::filters(int64_t inputs, int64_t outputs, int64_t kernel) {
  return std::make_shared<Layer>(empty_filters(inputs, outputs, kernel), false);
}

Layer::Layer(const at::Tensor& empty_weight, bool with_bias)
    : weight(register_parameter("weight", empty_weight)) {
  if (with_bias) bias = register_parameter("bias", at::empty({empty_weight.size(0)}, at::kFloat));
}

void Layer::initialize(const std::string& scheme, const at::Generator& generator) {
  const auto count = static_cast<double>(weight.numel());
  const double fan_in = count / static_cast<double>(weight.size(0));
  const double fan_out = count / static_cast<double>(weight.size(1));
  const double bound =
      std::sqrt(scheme == "torch" ? 1 / fan_in : 6 / (scheme == "he" ? fan_in : fan_in + fan_out));
  weight.uniform_(-bound, bound, generator);
  if (bias.defined()) scheme == "torch" ? bias.uniform_(-bound, bound, generator) : bias.zero_();
}

BatchNorm::BatchNorm(int64_t features)
    : tensors{register_parameter("weight", at::empty({features}, at::kFloat)),
              register_parameter("bias", at::empty({features}, at::kFloat)),
              register_buffer("running_mean", at::empty({features}, at::kFloat)),
              register_buffer("running_var", at::empty({features}, at::kFloat))},
      batches_(register_buffer("num_batches_tracked", at::empty({}, at::kLong))) {}

void BatchNorm::initialize(const std::string& /*scheme*/, const at::Generator& /*generator*/) {
  for (const at::Tensor& tensor : {tensors.weight, tensors.variance}) tensor.fill_(1);
  for (const at::Tensor& tensor : {tensors.bias, tensors.mean, batches_}) tensor.zero_();
}

at::Tensor BatchNorm::forward(const at::Tensor& input, kernels::Activation activation) {
  if (measures_batches()) batches_.add_(1);
  return kernels::batch_norm(input, tensors, measures_batches(), momentum, activation);
}

std::pair<at::Tensor, at::Tensor> BatchNorm::from_moments(const at::Tensor& moments, int64_t count) {
  const kernels::NormTensors batch{tensors.weight, tensors.bias, moments[0],
                                   (moments[1] - moments[0].square()).clamp_min(0)};
  batches_.add_(1);
  kernels::track_statistics(tensors, batch, count, momentum);
  return kernels::as_scale_and_bias(batch);
}

int64_t BatchNorm::version() const {
  return tensors.weight._version() + tensors.bias._version() + tensors.mean._version() +
         tensors.variance._version() + batches_._version();
}

LayerNorm::LayerNorm(int64_t features)
    : weight(register_parameter("weight", at::empty({features}, at::kFloat))),
      bias(register_parameter("bias", at::empty({features}, at::kFloat))) {}

void LayerNorm::initialize(const std::string& /*scheme*/, const at::Generator& /*generator*/) {
  weight.fill_(1);
  bias.zero_();
}

at::Tensor LayerNorm::forward(const at::Tensor& rows) const {
  return at::layer_norm(rows, weight.numel(), weight, bias, simd::layer_norm_epsilon);
}

LayerScale::LayerScale(int64_t features)
    : gamma(register_parameter("gamma", at::empty({features}, at::kFloat))) {}

void LayerScale::initialize(const std::string& /*scheme*/, const at::Generator& /*generator*/) {
  gamma.fill_(0.1);
}

}  // namespace imgnet
