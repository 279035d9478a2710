#include "models/inverted_residual.h"

#include "kernels/dispatch.h"

namespace imgnet {

at::Tensor InvertedResidual::operator()(const at::Tensor& input) const {
  const simd::Table* const table = kernels::fp32_table_for(input);
  if (table != nullptr && parts_.filter.is_fixed(input)) {
    return packed_->get({table, version()}, [&] { return kernels::PackedInvertedResidual(input, folded()); })
        ->run(input);
  }
  const at::Tensor filtered = parts_.filter(parts_.expansion ? (*parts_.expansion)(input) : input);
  return parts_.projection(parts_.squeeze ? gated(filtered) : filtered,
                           parts_.adds_input ? input : at::Tensor());
}

at::Tensor InvertedResidual::gated(const at::Tensor& maps) const {
  const at::Tensor squeezed = parts_.squeeze->project(maps.mean({2, 3}), kernels::relu);
  return maps * at::hardsigmoid(parts_.excitation->project(squeezed)).view({-1, maps.size(1), 1, 1});
}

kernels::InvertedResidualLayers InvertedResidual::folded() const {
  const auto plain = [](const std::shared_ptr<Layer>& layer) {
    return layer ? kernels::FoldedLayer{layer->weight, layer->bias} : kernels::FoldedLayer();
  };
  return {parts_.expansion ? parts_.expansion->folded() : kernels::FoldedLayer(),
          parts_.filter.folded(),
          plain(parts_.squeeze),
          plain(parts_.excitation),
          parts_.projection.folded(),
          parts_.stride,
          parts_.activation,
          parts_.adds_input};
}

int64_t InvertedResidual::version() const {
  int64_t sum = parts_.filter.version() + parts_.projection.version();
  if (parts_.expansion) sum += parts_.expansion->version();
  for (const Layer* layer : {parts_.squeeze.get(), parts_.excitation.get()}) {
    if (layer != nullptr) sum += layer->weight._version() + layer->bias._version();
  }
  return sum;
}

}  // namespace imgnet
