#include "train/job.h"

#include <fmt/ranges.h>

#include "base/text.h"
#include "data/decoding.h"
#include "kernels/buffers.h"
#include "machine/hardware.h"
#include "models/registry.h"
#include "train/final_scores.h"
#include "train/head.h"
#include "train/preparation.h"
#include "train/time_budget.h"
#include "train/trainer.h"

namespace imgnet {
namespace {

// A resumed run's own model file stands in for its starting weights, which may be gone.
std::optional<Pretrained> open_starting_weights(Planner& planner, const fs::path& own_file, const Job& job) {
  const std::optional<std::string> name = planner.starting_weights();
  if (!name) return {};
  Pretrained pretrained =
      fs::exists(own_file) ? read_pretrained(own_file) : find_pretrained(*name, job.fetch_weights);
  planner.adopt(pretrained);
  return pretrained;
}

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

TrainedModel build_model(const ModelPlan& plan, const Dataset& dataset,
                         const std::optional<Pretrained>& pretrained, c10::Device device, const Job& job) {
  TrainedModel trained{job.custom_model,
                       &task_of(dataset),
                       plan.architecture.given(),
                       dataset.classes,
                       pretrained ? pretrained->preprocessing.at_shape(dataset.shape())
                                  : Preprocessing::fit(dataset, plan.normalize),
                       plan.threshold,
                       pretrained ? pretrained->trained_on : TrainedOn()};
  trained.preprocessing.range = dataset.range;
  trained.trained_on.add_training_images(dataset);
  if (job.custom_model) {
    trained.model->to(device);
    check_output(trained, dataset.pixels.slice(0, 0, 2).to(device));
    return trained;
  }
  trained.model = make_model(plan.architecture, dataset.shape(), std::ssize(dataset.classes));
  Model& model = *trained.model;
  model.initialize(plan.init, plan.seed);
  if (pretrained) {
    model.load_state(model.starting_state(pretrained->tensors));
    model.freeze(plan.freeze);
  }
  model.to(device);
  return trained;
}

void announce(const Dataset& dataset, const Planner& planner, Observer& observer) {
  report_reading(dataset, observer);
  observer.message(fmt::format("{} classes ({}); {} training, {} validation and {} test images",
                               dataset.classes.size(), listing(dataset.classes),
                               dataset.indices(Split::train).size(), dataset.indices(Split::val).size(),
                               dataset.indices(Split::test).size()));
  observer.message(planner.describe());
  if (const int64_t size = planner.placement().processes.size(); size > 1)
    observer.message(fmt::format("{} processes share each batch of {}", size, planner.training().batch_size));
}

// Fits the head, if the run begins with that, and settles how long the rest is.
std::optional<Start> begin_training(Planner& planner, const TrainedModel& trained, const Dataset& dataset,
                                    const RunFolder* folder, const Stopwatch& stopwatch, Observer& observer) {
  std::optional<Start> start;
  if (planner.fits_head()) {
    start = fit_head(trained, dataset, planner.training(), planner.starting_weights().value_or(""),
                     planner.placement(), folder, observer);
    if (const auto decision = planner.plan_tuning(dataset, start->record.val)) observer.message(*decision);
  }
  if (const auto seconds = planner.time_limit())
    planner.set_length(length_that_fits(*seconds - stopwatch.seconds(), trained, dataset, planner.training(),
                                        planner.placement(), observer));
  if (folder != nullptr) folder->write_setup(planner.options(), dataset, trained.trained_on);
  return start;
}

TrainedRun finish_run(const Trainer& trainer, const Position& position, const TrainedModel& trained,
                      const Dataset& dataset, const Planner& planner, const RunFolder* folder,
                      const Stopwatch& stopwatch, Observer& observer) {
  auto [metrics, rows] = score_kept_weights(trainer, trained, dataset, planner.training(), observer);
  metrics["epoch"] = position.kept_epoch;
  if (folder != nullptr) write_model_file(folder->model_file(), trained);
  metrics["seconds"] = stopwatch.seconds();
  if (folder != nullptr) {
    folder->write_history(position.history);
    folder->write_predictions(rows);
    fs::remove(folder->features_file());
    folder->write_metrics(metrics);  // last, since it marks the run as finished
  }
  return {planner.placement().processes.broadcast(folder != nullptr ? folder->path() : ""),
          planner.options().all(), history_rows(position.history), metrics};
}

// Whatever was saved into it since then stays.
TrainedRun reopen_finished(const RunFolder* folder, const Position& position, const Planner& planner,
                           const Job& job, Observer& observer) {
  observer.message("the run has already finished, and stays as it is");
  const ProcessGroup& processes = job.processes;
  if (job.custom_model) {
    if (folder != nullptr) read_model_file(folder->model_file(), job.custom_model);
    for (const auto& [name, tensor] : job.custom_model->state()) processes.broadcast(tensor);
  }
  return {processes.broadcast(folder != nullptr ? folder->path() : ""), planner.options().all(),
          history_rows(position.history),
          Json::parse(processes.broadcast(folder != nullptr ? to_text(folder->metrics()) : "")), true};
}

// Only the leader has a folder, and not in a sweep.
TrainedRun train_in(const RunFolder* folder, const Dataset& found, const Job& job, Observer& observer) {
  const Stopwatch stopwatch;
  std::optional<Resumption> resumed;
  if (job.processes.any(folder != nullptr && folder->has_checkpoint()))
    resumed.emplace(folder, job.processes);
  Planner planner(folder != nullptr ? resumed_options(folder->path(), job.options) : job.options, found,
                  job.processes);
  if (!job.custom_model) check_built_in(planner.options());
  const ScopedThreads threads(planner.threads());
  const kernels::ScopedBufferReuse reuse;

  std::optional<Pretrained> pretrained =
      open_starting_weights(planner, resumed && folder != nullptr ? folder->model_file() : fs::path(), job);
  Dataset dataset = prepare_data(found, planner, pretrained, resumed, job.fallback, observer);
  if (resumed && job.processes.any(folder != nullptr && folder->is_finished()))
    return reopen_finished(folder, resumed->position(), planner, job, observer);

  const TrainedModel trained = build_model(planner.plan_model(dataset), dataset,
                                           std::exchange(pretrained, {}), planner.placement().device, job);
  planner.plan_precision(*trained.model);
  announce(dataset, planner, observer);
  const std::optional<Start> start =
      resumed ? std::nullopt : begin_training(planner, trained, dataset, folder, stopwatch, observer);
  Trainer trainer(trained, dataset, planner.training(), planner.placement(), folder, observer);
  return finish_run(trainer, trainer.run(start), trained, dataset, planner, folder, stopwatch, observer);
}

}  // namespace

TrainedRun train(const Dataset& dataset, const Job& job, Observer& observer) {
  task_of(dataset).check_trainable(dataset);
  std::optional<RunFolder> folder;
  if (job.write_files && job.processes.leads()) folder.emplace(job.out, job.resume);
  try {
    return train_in(folder ? &*folder : nullptr, dataset, job, observer);
  } catch (const Interrupted&) {
    if (!folder || fs::is_empty(folder->path())) throw;
    throw Interrupted("interrupted.\nTo continue, run it again with --resume --out {}",
                      folder->path().string());
  } catch (const c10::OutOfMemoryError&) {
    throw Error(
        "the GPU ran out of memory.\nIn a new out folder, lower batch_size or size, or keep the images off "
        "the GPU with --no-resident.");
  }
}

std::string summarize(const TrainedRun& run) {
  std::string text;
  for (const char* split : {"val", "test"}) {
    if (run.metrics.contains(split))
      text += fmt::format("{}: {}\n", split, describe_full(run.metrics[split]));
  }
  return text + fmt::format("saved the weights of epoch {} to {} ({:.1f} s)",
                            run.metrics["epoch"].get<int64_t>(), (run.folder / model_file_name).string(),
                            run.metrics["seconds"].get<double>());
}

}  // namespace imgnet
