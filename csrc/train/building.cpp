#include "train/building.h"

#include <fmt/ranges.h>

#include "models/readout.h"
#include "models/registry.h"

namespace imgnet {
namespace {

// A custom module can return anything.
void check_output(const TrainedModel& trained, const at::Tensor& pixels) {
  const at::NoGradGuard no_grad;
  trained.model->eval();
  const at::Tensor scores = trained.model->forward(trained.preprocessing.apply(pixels));
  const std::vector<int64_t> expected{pixels.size(0), std::ssize(trained.classes)};
  if (scores.sizes() != at::IntArrayRef(expected)) {
    throw UsageError("the model returned shape {} for {} images of {} classes; it must return {}.",
                     scores.sizes().vec(), expected[0], expected[1], expected);
  }
}

// An earlier run has its partner's weights, and a backbone's file does not.
NamedTensors with_partner(NamedTensors tensors, Model& model, const WeightsFetcher& fetch) {
  const std::vector<FeatureSource> sources = model.feature_sources();
  if (sources.size() == 1 || !tensors_under(tensors, partner_prefix).empty()) return tensors;
  for (const auto& [name, tensor] : find_pretrained(sources.front().weights, fetch).tensors)
    tensors[partner_prefix + name] = tensor;
  return tensors;
}

}  // namespace

TrainedModel build_model(Planner& planner, const Dataset& dataset, const Pretrained* pretrained,
                         const Job& job) {
  const ModelPlan plan = planner.model();
  const c10::Device device = planner.placement().device;
  TrainedModel trained{job.custom_model,
                       &planner.task(),
                       plan.architecture.given(),
                       dataset.classes,
                       pretrained != nullptr ? pretrained->preprocessing.at_shape(dataset.shape())
                                             : Preprocessing::fit(dataset, plan.normalize),
                       plan.threshold,
                       pretrained != nullptr ? pretrained->trained_on : TrainedOn()};
  trained.preprocessing.range = dataset.range;
  trained.preprocessing.coarse_jpeg = dataset.coarse_jpeg;
  trained.trained_on.add_training_images(dataset);
  if (job.custom_model) {
    trained.model->to(device);
    check_output(trained, dataset.pixels.slice(0, 0, 2).to(device));
  } else {
    trained.model = make_model(plan.architecture, dataset.shape(), std::ssize(dataset.classes));
    Model& model = *trained.model;
    // Drawing a pretrained net's weights would take as long as reading them.
    if (model.readout() != nullptr && pretrained != nullptr) {
      model.readout()->clear();
    } else {
      model.initialize(plan.init, plan.seed);
    }
    if (pretrained != nullptr) {
      model.load_state(model.starting_state(with_partner(pretrained->tensors, model, job.fetch_weights)));
      model.freeze(plan.freeze);
    }
    model.to(device);
  }
  trained.step_precision = planner.plan_precision(*trained.model);
  if (trained.step_precision != Precision::fp32)
    trained.precision = prediction_precision(*trained.model, device);
  if (planner.options()["variants"] > 0 && device.is_cpu())
    trained.model->cache_frozen_maps(planner.map_cache_bytes(), trained.step_precision != Precision::fp32);
  return trained;
}

}  // namespace imgnet
