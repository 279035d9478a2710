#include "models/model.h"

#include <ATen/CPUGeneratorImpl.h>
#include <fmt/ranges.h>

#include <cmath>

#include "base/errors.h"
#include "base/random.h"

namespace imgnet {

NamedTensors Model::state() const {
  NamedTensors tensors;
  for (const auto& item : named_parameters()) tensors[item.key()] = item.value();
  for (const auto& item : named_buffers()) tensors[item.key()] = item.value();
  return tensors;
}

void copy_tensors(const NamedTensors& source, const NamedTensors& own) {
  for (const auto& [name, tensor] : own) {
    const auto found = source.find(name);
    if (found == source.end()) throw Error("the weights lack \"{}\".", name);
    if (found->second.sizes() != tensor.sizes()) {
      throw Error("\"{}\" has shape {} in the weights, but {} in the model.", name, found->second.sizes().vec(),
                  tensor.sizes().vec());
    }
  }
  for (const auto& entry : source) {
    if (!own.contains(entry.first)) throw Error("the weights hold \"{}\", which the model lacks.", entry.first);
  }
  const at::NoGradGuard no_grad;
  for (const auto& [name, tensor] : own) tensor.copy_(source.at(name));
}

void Model::initialize(const std::string& scheme, uint64_t seed) {
  const at::NoGradGuard no_grad;
  const at::Generator generator = at::detail::createCPUGenerator(Random(seed, Draw::weights).bits());
  for (const auto& module : modules(/*include_self=*/false)) {
    if (auto* const layer = module->as<Layer>()) layer->initialize(scheme, generator);
  }
}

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
  const double bound = std::sqrt(scheme == "torch" ? 1 / fan_in : 6 / (scheme == "he" ? fan_in : fan_in + fan_out));
  weight.uniform_(-bound, bound, generator);
  scheme == "torch" ? bias.uniform_(-bound, bound, generator) : bias.zero_();
}

}  // namespace imgnet
