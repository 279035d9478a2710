#include "models/layers.h"

#include <cmath>

namespace imgnet {

std::shared_ptr<Layer> Layer::linear(int64_t inputs, int64_t outputs) {
  return std::make_shared<Layer>(at::empty({outputs, inputs}, at::kFloat));
}

std::shared_ptr<Layer> Layer::convolution(int64_t inputs, int64_t outputs, int64_t kernel) {
  return std::make_shared<Layer>(
      at::empty({outputs, inputs, kernel, kernel}, at::kFloat, at::MemoryFormat::ChannelsLast));
}

Layer::Layer(const at::Tensor& empty_weight)
    : weight(register_parameter("weight", empty_weight)),
      bias(register_parameter("bias", at::empty({empty_weight.size(0)}, at::kFloat))) {}

void Layer::initialize(const std::string& scheme, const at::Generator& generator) {
  const auto count = static_cast<double>(weight.numel());
  const double fan_in = count / static_cast<double>(weight.size(0));
  const double fan_out = count / static_cast<double>(weight.size(1));
  const double bound =
      std::sqrt(scheme == "torch" ? 1 / fan_in : 6 / (scheme == "he" ? fan_in : fan_in + fan_out));
  weight.uniform_(-bound, bound, generator);
  scheme == "torch" ? bias.uniform_(-bound, bound, generator) : bias.zero_();
}

BatchNorm::BatchNorm(int64_t features)
    : weight_(register_parameter("weight", at::empty({features}, at::kFloat))),
      bias_(register_parameter("bias", at::empty({features}, at::kFloat))),
      mean_(register_buffer("running_mean", at::empty({features}, at::kFloat))),
      variance_(register_buffer("running_var", at::empty({features}, at::kFloat))),
      batches_(register_buffer("num_batches_tracked", at::empty({}, at::kLong))) {}

void BatchNorm::initialize(const std::string& /*scheme*/, const at::Generator& /*generator*/) {
  for (const at::Tensor& tensor : {weight_, variance_}) tensor.fill_(1);
  for (const at::Tensor& tensor : {bias_, mean_, batches_}) tensor.zero_();
}

at::Tensor BatchNorm::forward(const at::Tensor& input) {
  if (is_training()) batches_.add_(1);
  return at::batch_norm(input, weight_, bias_, mean_, variance_, is_training(), /*momentum=*/0.1,
                        /*eps=*/1e-5,
                        /*cudnn_enabled=*/true);
}

}  // namespace imgnet
