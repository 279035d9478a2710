#include "models/model.h"

#include <ATen/CPUGeneratorImpl.h>
#include <fmt/ranges.h>

#include "base/errors.h"
#include "base/random.h"
#include "models/layers.h"
#include "models/views.h"

namespace imgnet {

at::Tensor Model::features(const at::Tensor& /*subjects*/) {
  throw UsageError("this model does not show its features.");
}

at::Tensor Model::features_over_views(const at::Tensor& images) {
  return mean_over_views(views(), images, [&](const at::Tensor& view) { return features(view); });
}

std::vector<FeatureSource> Model::feature_sources() {
  return {{std::static_pointer_cast<Model>(shared_from_this())}};
}

NamedTensors Model::state() const {
  NamedTensors tensors;
  for (const auto& item : named_parameters()) tensors[item.key()] = item.value();
  for (const auto& item : named_buffers()) tensors[item.key()] = item.value();
  return tensors;
}

NamedTensors Model::copy_of_state() const {
  NamedTensors copies;
  for (const auto& [name, tensor] : state()) copies[name] = tensor.detach().clone();
  return copies;
}

void check_tensors(const NamedTensors& source, const NamedTensors& own) {
  for (const auto& [name, tensor] : own) {
    const auto found = source.find(name);
    if (found == source.end()) throw Error("the weights lack \"{}\".", name);
    if (found->second.sizes() != tensor.sizes()) {
      throw Error("\"{}\" has shape {} in the weights, but {} in the model.", name,
                  found->second.sizes().vec(), tensor.sizes().vec());
    }
  }
  for (const auto& entry : source) {
    if (!own.contains(entry.first))
      throw Error("the weights hold \"{}\", which the model lacks.", entry.first);
  }
}

NamedTensors tensors_under(const NamedTensors& tensors, const std::string& prefix) {
  NamedTensors part;
  for (const auto& [name, tensor] : tensors) {
    if (name.starts_with(prefix)) part[name.substr(prefix.size())] = tensor;
  }
  return part;
}

void copy_tensors(const NamedTensors& source, const NamedTensors& own) {
  check_tensors(source, own);
  const at::NoGradGuard no_grad;
  for (const auto& [name, tensor] : own) {
    if (!tensor.is_same(source.at(name))) tensor.copy_(source.at(name));
  }
}

torch::nn::Module& Model::module_at(const std::string& path) {
  if (!containers_.contains(path)) containers_[path] = add(path, std::make_shared<torch::nn::Module>());
  return *containers_[path];
}

void Model::initialize(const std::string& scheme, uint64_t seed) {
  const at::NoGradGuard no_grad;
  const at::Generator generator = at::detail::createCPUGenerator(Random(seed, Draw::weights).bits());
  for (const auto& module : modules(/*include_self=*/false)) {
    if (auto* const layer = module->as<Initializable>()) layer->initialize(scheme, generator);
  }
}

}  // namespace imgnet
