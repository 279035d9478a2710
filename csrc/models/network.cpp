#include "models/network.h"

namespace imgnet {

void Network::add_head(const std::string& name, int64_t features, int64_t classes) {
  head_name_ = name;
  if (classes != no_head) head_ = add(name, Layer::linear(features, classes));
}

NamedTensors Network::starting_state(NamedTensors source) const {
  std::erase_if(source, [&](const auto& entry) {
    return entry.first.starts_with(head_name_ + ".") || entry.first.starts_with(partner_prefix);
  });
  for (const auto& [name, own] : state()) {
    // Some files leave out BatchNorm's counters, which change no result.
    const bool uncounted = name.ends_with(".num_batches_tracked") && !source.contains(name);
    if (uncounted) source[name] = at::zeros_like(own);
    if (name.starts_with(head_name_ + ".")) source[name] = own;
    // A grey image stands for three equal channels.
    const auto found = source.find(name);
    if (found != source.end() && own.dim() == 4 && own.size(1) == 1 && found->second.dim() == 4 &&
        found->second.size(1) == 3) {
      found->second = found->second.to(at::kFloat).sum(1, /*keepdim=*/true);
    }
  }
  return source;
}

}  // namespace imgnet
