#include "models/transfer_net.h"

#include "machine/hardware.h"
#include "models/precision.h"

namespace imgnet {
namespace {

constexpr const char* backbone_prefix = "backbone.";

void add_under(NamedTensors& all, const std::string& prefix, const NamedTensors& part) {
  for (const auto& [name, tensor] : part) all[prefix + name] = tensor;
}

}  // namespace

TransferNet::TransferNet(FeatureSource backbone, FeatureSource partner, int64_t exemplars, int64_t classes,
                         std::string views)
    : views_(std::move(views)) {
  if (partner.net != nullptr) {
    add("partner", partner.net)->freeze(INT64_MAX);
    sources_.push_back(std::move(partner));
  }
  add("backbone", backbone.net);
  sources_.push_back(std::move(backbone));
  // Measured anew on a few batches, they would undo the fitted head in the first step.
  for (const auto& module : sources_.back().net->modules(/*include_self=*/false)) {
    if (auto* const norm = module->as<BatchNorm>()) norm->keeps_statistics = true;
  }
  int64_t width = 0;
  for (const FeatureSource& source : sources_) {
    for (const int64_t part : source.net->feature_widths()) width += part;
  }
  readout_ = add("readout", std::make_shared<Readout>(width, exemplars, classes));
}

at::Tensor TransferNet::features(const at::Tensor& images) {
  std::vector<at::Tensor> rows;
  rows.reserve(sources_.size());
  for (const FeatureSource& source : sources_) rows.push_back(source.net->features(images).to(at::kFloat));
  return at::cat(rows, 1);
}

// Its large weights nearly cancel, which only fp32 and int16 bear.
Answers TransferNet::read_out(const at::Tensor& rows) const {
  const bool quick = kernels::ScopedProducts::allowed() != Precision::fp32 && has_fast_int16();
  const ScopedPrecision closely(*this, rows.device(), quick ? Precision::int16 : Precision::fp32);
  return readout_->forward(rows);
}

std::pair<at::Tensor, at::Tensor> TransferNet::trace(const at::Tensor& images) {
  auto [rows, map] = sources_.back().net->trace(images);
  if (sources_.size() > 1) rows = at::cat({sources_.front().net->features(images), rows}, 1);
  return {read_out(rows).scores, map};
}

at::Tensor TransferNet::embed(const at::Tensor& images) {
  return readout_->standardize(features_over_views(images));
}

// A Python module's tensors are not among the registered ones.
NamedTensors TransferNet::state() const {
  NamedTensors tensors = Model::state();
  add_under(tensors, backbone_prefix, sources_.back().net->state());
  return tensors;
}

NamedTensors TransferNet::starting_state(NamedTensors source) const {
  NamedTensors tensors = state();
  std::erase_if(tensors, [](const auto& entry) { return entry.first.starts_with(backbone_prefix); });
  if (const NamedTensors partner = tensors_under(source, partner_prefix);
      sources_.size() > 1 && !partner.empty())
    add_under(tensors, partner_prefix, sources_.front().net->starting_state(partner));
  add_under(tensors, backbone_prefix, sources_.back().net->starting_state(std::move(source)));
  return tensors;
}

NamedTensors TransferNet::reusable_state() const {
  NamedTensors tensors = sources_.back().net->state();
  add_under(tensors, partner_prefix, tensors_under(state(), partner_prefix));
  return tensors;
}

}  // namespace imgnet
