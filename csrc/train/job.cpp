#include "train/job.h"

#include "base/text.h"
#include "data/decoding.h"
#include "kernels/buffers.h"
#include "machine/device.h"
#include "machine/hardware.h"
#include "models/registry.h"
#include "train/building.h"
#include "train/final_scores.h"
#include "train/preparation.h"
#include "train/time_budget.h"
#include "train/transfer.h"

namespace imgnet {
namespace {

// A resumed run's own model file stands in for its starting weights, which may be gone.
std::optional<Pretrained> open_starting_weights(Planner& planner, const Dataset& found,
                                                const fs::path& own_file, const Job& job) {
  const std::optional<std::string> name = planner.starting_weights();
  if (!name) return {};
  Pretrained pretrained =
      fs::exists(own_file) ? read_pretrained(own_file) : find_pretrained(*name, job.fetch_weights);
  planner.adopt(pretrained, found);
  return pretrained;
}

void announce_data(const Dataset& dataset, const Planner& planner, Observer& observer) {
  report_reading(dataset, observer);
  const std::string validating = planner.options().flag("cross_validate")
                                     ? " (cross-validated)"
                                     : fmt::format(", {} validation", dataset.indices(Split::val).size());
  observer.message(fmt::format("{} classes ({}); {} training{} and {} test images", dataset.classes.size(),
                               listing(dataset.classes), dataset.indices(Split::train).size(), validating,
                               dataset.indices(Split::test).size()));
}

void announce_model(const Planner& planner, Observer& observer) {
  observer.message(planner.describe());
  if (const int64_t size = planner.placement().processes.size(); size > 1)
    observer.message(fmt::format("{} processes share each batch of {}", size, planner.training().batch_size));
}

// The model to train: the ladder's choice, or else the one that the options name.
Climb choose_model(Planner planner, Dataset dataset, const at::Tensor& arrays,
                   std::optional<Pretrained> pretrained, bool resuming, const RunContext& run) {
  if (pretrained && planner.fits_head() && !resuming)
    return climb_ladder(planner, std::move(dataset), arrays, *std::move(pretrained), run);
  TrainedModel trained = build_model(planner, dataset, pretrained ? &*pretrained : nullptr, run.job);
  if (const auto seconds = planner.time_limit(); seconds && planner.is_open("widths")) {
    const Length affordable = length_that_fits(*seconds - run.stopwatch.seconds(), trained, dataset,
                                               planner.training(), planner.placement(), run.observer);
    if (planner.grow_net(dataset, affordable)) trained = build_model(planner, dataset, nullptr, run.job);
  }
  return {{planner, std::make_shared<Dataset>(std::move(dataset)), trained}, Json::array()};
}

// Finishes the head, if the run begins with that, and settles how long the rest is.
std::optional<Start> begin_training(Climb& climb, const RunFolder* folder, const RunContext& run) {
  Rung& chosen = climb.kept;
  Planner& planner = chosen.planner;
  std::optional<Start> start;
  if (planner.fits_head()) {
    start = begin_transfer(climb, run);
  } else if (const auto seconds = planner.time_limit()) {
    planner.set_length(length_that_fits(*seconds - run.stopwatch.seconds(), chosen.trained, *chosen.dataset,
                                        planner.training(), planner.placement(), run.observer));
  }
  if (folder != nullptr) folder->write_setup(planner.options(), *chosen.dataset, chosen.trained.trained_on);
  return start;
}

TrainedRun finish_run(const Trainer& trainer, const Position& position, Rung& chosen, const RunFolder* folder,
                      const RunContext& run) {
  const Planner& planner = chosen.planner;
  TrainedModel& trained = chosen.trained;
  const Validation validation =
      !position.ladder.rungs.empty()
          ? finish_transfer(chosen, position, run)
          : Validation{*chosen.dataset,
                       trained.model->views() == "single" ? trainer.kept_val_outputs() : at::Tensor()};
  auto [metrics, rows, suspects] = score_kept_weights(trained, validation, position.ladder, trainer.loader(),
                                                      planner.training(), run.observer);
  metrics["epoch"] = position.kept_epoch;
  if (folder != nullptr) write_model_file(folder->model_file(), trained);
  metrics["seconds"] = run.stopwatch.seconds();
  if (folder != nullptr) {
    folder->write_history(position.history);
    folder->write_predictions(rows);
    if (!suspects.empty()) folder->write_suspects(suspects);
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
  note_unusable_gpu(job.options["device"], observer);
  const ScopedThreads threads(planner.threads());
  const kernels::ScopedBufferReuse reuse;

  std::optional<Pretrained> pretrained = open_starting_weights(
      planner, found, resumed && folder != nullptr ? folder->model_file() : fs::path(), job);
  Dataset dataset = prepare_data(found, planner, pretrained, resumed, job.fallback, observer);
  if (resumed && job.processes.any(folder != nullptr && folder->is_finished()))
    return reopen_finished(folder, resumed->position(), planner, job, observer);

  planner.plan_model(dataset);
  announce_data(dataset, planner, observer);
  FeatureStore features(folder != nullptr ? folder->features_file() : fs::path(), planner.placement(),
                        observer);
  const RunContext run{job, stopwatch, features, observer};
  try {
    Climb climb = choose_model(planner, std::move(dataset), found.pixels, std::exchange(pretrained, {}),
                               resumed.has_value(), run);
    Rung& chosen = climb.kept;
    announce_model(chosen.planner, observer);
    const std::optional<Start> start = resumed ? std::nullopt : begin_training(climb, folder, run);
    Trainer trainer(chosen.trained, *chosen.dataset, chosen.planner.training(), planner.placement(), folder,
                    observer,
                    resumed ? resumed->position().ladder.fold : start.value_or(Start()).ladder.fold);
    return finish_run(trainer, trainer.run(start), chosen, folder, run);
  } catch (const Interrupted&) {
    features.save();
    throw;
  }
}

}  // namespace

TrainedRun train(const Dataset& dataset, const Job& job, Observer& observer) {
  task_of(dataset).check_trainable(dataset);
  std::optional<RunFolder> folder;
  if (job.write_files && job.processes.leads()) folder.emplace(job.out, job.resume);
  try {
    return train_in(folder ? &*folder : nullptr, dataset, job, observer);
  } catch (const Interrupted&) {
    if (!folder || !folder->has_begun()) throw;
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
