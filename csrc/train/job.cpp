#include "train/job.h"

#include <fmt/ranges.h>

#include "base/random.h"
#include "base/text.h"
#include "data/decoding.h"
#include "data/groups.h"
#include "data/layout.h"
#include "data/splits.h"
#include "kernels/buffers.h"
#include "machine/hardware.h"
#include "machine/memory.h"
#include "models/registry.h"
#include "train/choices.h"
#include "train/final_scores.h"
#include "train/head.h"
#include "train/resumption.h"
#include "train/starting_weights.h"
#include "train/time_budget.h"
#include "train/trainer.h"

namespace imgnet {
namespace {

void check_combination(const Options& options, const Dataset& found) {
  options.check_all_apply();
  if (options.flag("batch_norm") && options["batch_size"] == 1) {
    throw UsageError("batch_norm needs a batch_size of 2 or more.");
  }
  if (options["epochs"] == 0 && !begins_with_head(options)) {
    throw UsageError("epochs must be 1 or more, unless there are pretrained weights to fit a head on.");
  }
  if ((options["model"] == "custom" || options["model"] == "boxnet") && options.flag("calibrate")) {
    throw UsageError("model {} cannot be calibrated.\nUse --no-calibrate.", options.text("model"));
  }
  if (is_detector(options) != found.has_boxes()) {
    throw Error("{} has {}boxes, and so does not suit model {}.\n{}", found.name,
                found.has_boxes() ? "" : "no ", options.text("model"),
                found.has_boxes() ? "Use --recipe detect." : "`imgnet train` reads VOC and YOLO labels.");
  }
  if (options.number("test_fraction") > 0 && options["val_fraction"] != "auto" &&
      options.number("test_fraction") + options.number("val_fraction") >= 1) {
    throw UsageError("val_fraction and test_fraction leave nothing to train on.");
  }
  check_threshold(options.number("threshold"), found.classes);
}

Dataset with_listed_classes(Dataset dataset, const Options& options) {
  auto classes = options["classes"].get<std::vector<std::string>>();
  if (classes.empty()) return dataset;
  if (dataset.has_boxes()) classes.emplace_back(nothing_class);
  match_classes(dataset, classes);
  check_trainable(dataset);
  return dataset;
}

// A lower bound: the weights, their gradients, a momentum and the kept copy, and one batch.
void check_memory(const Model& model, ImageShape shape, const Options& options, const Dataset& found) {
  if (options["device"] != "cpu") return;
  const int64_t batch = options["batch_size"] == "auto" ? 1 : options.integer("batch_size");
  int64_t bytes = 4 * shape.values() * std::min(batch, std::ssize(found.samples));
  for (const auto& [name, tensor] : model.state()) bytes += 4 * static_cast<int64_t>(tensor.nbytes());
  if (bytes <= memory_limit()) return;
  throw Error("{} at {} needs over {:.1f} GB of memory, and there are {:.1f}.\nLower size or batch_size.",
              options.text("model"), options.text("size"), static_cast<double>(bytes) / 1e9,
              static_cast<double>(memory_limit()) / 1e9);
}

// `resumed` is the folder of a run that goes on, for the leader.
Dataset prepare_data(Dataset found, ImageShape shape, Options& options, const TrainedOn& earlier,
                     std::optional<const RunFolder*> resumed, const Job& job, Observer& observer) {
  // A resumed run keeps its splits, whatever the pattern misses.
  if (!resumed) group_by_pattern(found, options.text("group"));
  const at::Tensor arrays = found.pixels;
  Dataset dataset = decode(std::move(found), shape, job.fallback, observer);
  check_trainable(dataset);
  if (!resumed) earlier.mark_seen(dataset, arrays, job.fallback, observer);
  if (options["val_fraction"] == "auto") options.set("val_fraction", choose_val_fraction(dataset));
  const std::vector<Skipped> unread = dataset.skipped;
  make_splits(dataset, {options["val_fraction"], options["test_fraction"], options["seed"]});
  if (resumed) {
    dataset.skipped = unread;
    restore_splits(dataset, *resumed, job.team);
  }
  const int64_t validating = std::ssize(dataset.indices(Split::val));
  if (validating < fewest_to_choose_by && options.text("keep") == "best" &&
      options.number("val_fraction") > 0 && !resumed) {
    dataset.warnings.push_back(
        fmt::format("{} validation images are too few to choose an epoch by, so the last weights are kept{}",
                    validating, options.flag("calibrate") ? ", and confidences are not calibrated" : ""));
  }
  const WholeSides whole = whole_sides(options);
  if (whole.step > 1 && options["model"] != "fastnet" &&
      (whole.nearest(shape.height) != shape.height || whole.nearest(shape.width) != shape.width)) {
    dataset.notes.push_back(
        fmt::format("at {}, {} does not read the right and bottom edges; at {}x{} it reads every pixel",
                    options.text("size"), options.text("model"), whole.nearest(shape.height),
                    whole.nearest(shape.width)));
  }
  choose_for_data(dataset, options);
  report_reading(dataset, observer);
  return dataset;
}

// A custom module can return anything.
void check_output(const Classifier& classifier, const at::Tensor& pixels) {
  const at::NoGradGuard no_grad;
  classifier.model->eval();
  const at::Tensor scores = classifier.model->forward(classifier.preprocessing.apply(pixels));
  const std::vector<int64_t> expected{pixels.size(0), std::ssize(classifier.classes)};
  if (scores.sizes() != at::IntArrayRef(expected)) {
    throw UsageError("the model returned shape {} for {} images of {} classes; it must return {}.",
                     scores.sizes().vec(), expected[0], expected[1], expected);
  }
}

Classifier make_classifier(const Dataset& dataset, const Options& options, const Job& job,
                           const std::optional<Pretrained>& pretrained) {
  const c10::Device device = choose_device(options.text("device"));
  Classifier classifier{job.custom_model,
                        architecture_of(options),
                        dataset.classes,
                        pretrained ? pretrained->preprocessing.at_shape(dataset.shape())
                                   : Preprocessing::fit(dataset, options.text("normalize")),
                        options.number("threshold"),
                        pretrained ? pretrained->trained_on : TrainedOn()};
  classifier.trained_on.add_training_images(dataset);
  if (job.custom_model) {
    classifier.model->to(device);
    check_output(classifier, dataset.pixels.slice(0, 0, 2).to(device));
    return classifier;
  }
  classifier.model = make_model(options, dataset.shape(), std::ssize(dataset.classes));
  Model& model = *classifier.model;
  model.initialize(options.text("init"), options.integer("seed"));
  if (pretrained) {
    model.load_state(model.starting_state(pretrained->tensors));
    model.freeze(options.integer("freeze"));
  }
  model.to(device);
  return classifier;
}

void choose_precision(Options& options, const Model& model) {
  if (options["precision"] != "auto") return;
  const c10::Device device = choose_device(options.text("device"));
  const bool with_aten = !device.is_cpu() || model.cpu_kernels() == CpuKernels::aten;
  const bool gains =
      with_aten ? has_fast_bf16(device) : model.cpu_kernels() == CpuKernels::bf16 && has_fast_bf16_vectors();
  options.set("precision", gains ? "bf16" : "fp32");
}

void announce(const Dataset& dataset, const Options& options, Observer& observer) {
  const std::vector<std::string> classes = named_classes(dataset.classes);
  observer.message(fmt::format("{} classes ({}); {} training, {} validation and {} test images",
                               classes.size(), listing(classes), dataset.indices(Split::train).size(),
                               dataset.indices(Split::val).size(), dataset.indices(Split::test).size()));
  std::string model = options.text("model");
  if (model == "fastnet") model += " " + to_text(options["widths"]);
  if (options["weights"] != "none") model += " from " + options.text("weights");
  observer.message(fmt::format("{} at {} on {}, in {} with {} threads; augmentation: {}", model,
                               options.text("size"), options.text("device"), options.text("precision"),
                               options.integer("threads"), Augmentation(options).describe()));
}

// Fits the head, and decides whether to go on and fine-tune.
Start begin_transfer(const Classifier& classifier, const Dataset& dataset, Options& options,
                     const Placement& placement, const RunFolder* folder, Observer& observer) {
  Start start = fit_head(classifier, dataset, options, placement, folder, observer);
  if (options["epochs"] != "auto") return start;
  const bool room = has_room_to_gain(dataset, start.record.val);
  options.set("epochs", room ? choose_tuning_epochs(dataset, options) : 0);
  observer.message(room ? "fitted the head (epoch 0); fine-tuning may still gain"
                        : "fitted the head (epoch 0); to fine-tune as well, set epochs");
  return start;
}

// The leader's options, but for those that describe this machine.
Options agreed_options(const Options& own, const Team& team) {
  if (team.size() == 1) return own;
  Json agreed = Json::parse(team.leaders(to_text(own.given())));
  for (const auto& [name, rule] : Options::declarations().items()) {
    if (rule.contains("of_the_machine")) agreed[name] = own[name];
  }
  return Options(agreed);
}

// Pixels are left out, since another CPU may round a few otherwise.
void check_same_data(const Dataset& dataset, const Team& team) {
  if (team.size() == 1) return;
  uint64_t hash = 0;
  for (const Sample& sample : dataset.samples)
    hash = mix(mix(mix(hash, hash_text(fs::path(sample.path).filename().native())), sample.label),
               static_cast<uint64_t>(sample.split));
  const std::string own = fmt::format("{} images (hash {:016x})", dataset.samples.size(), hash);
  const std::string leaders = team.leaders(own);
  if (team.any(own != leaders))
    throw Error(
        "the processes have different data: the first has {}, and this one {}.\nGive every machine the same "
        "files.",
        leaders, own);
}

// Whatever was saved into it since then stays.
TrainedRun finished_run(const RunFolder* folder, const Options& options, const Job& job, Observer& observer) {
  observer.message("the run has already finished, and stays as it is");
  Json record;
  if (folder != nullptr) {
    record = {folder->metrics(), history_rows(read_position(folder->checkpoint_file()).history)};
    if (job.custom_model) read_model_file(folder->model_file(), job.custom_model);
  }
  record = Json::parse(job.team.leaders(to_text(record)));
  if (job.custom_model) {
    for (const auto& [name, tensor] : job.custom_model->state()) job.team.copy_from_leader(tensor);
  }
  return {job.team.leaders(folder != nullptr ? folder->path() : ""), options.all(), record[1], record[0],
          true};
}

TrainedRun train_in(const RunFolder* folder, const Dataset& given, const Job& job, Observer& observer) {
  const Stopwatch stopwatch;
  const Team& team = job.team;
  const bool resuming = team.any(folder != nullptr && folder->has_checkpoint());
  Options options =
      agreed_options(folder != nullptr ? resumed_options(folder->path(), job.options) : job.options, team);
  options = with_model_recipe(options, given);
  const Placement placement{choose_device(options.text("device")), options["resident"], team};
  options.set("device", placement.device.str());
  const ScopedThreads threads(options.integer("threads"));
  options.set("threads", threads.count());
  const kernels::ScopedBufferReuse reuse;

  // Whatever can fail without the images fails before they are read.
  std::optional<Pretrained> pretrained = open_starting_weights(
      options, job.fetch_weights, resuming && folder != nullptr ? folder->model_file() : fs::path());
  Dataset found = with_listed_classes(given, options);
  check_combination(options, found);
  const ImageShape shape = choose_shape(found, options, job.fallback);
  options.set("size", {shape.height, shape.width});
  if (const Json architecture = architecture_of(options);
      !job.custom_model && std::count(architecture.begin(), architecture.end(), "auto") == 0) {
    const auto trial = make_model(options, shape, std::ssize(found.classes));
    if (pretrained) check_tensors(trial->starting_state(pretrained->tensors), trial->state());
    check_memory(*trial, shape, options, found);
  }

  const Dataset dataset =
      prepare_data(std::move(found), shape, options, pretrained ? pretrained->trained_on : TrainedOn(),
                   resuming ? std::optional(folder) : std::nullopt, job, observer);
  check_same_data(dataset, team);
  if (team.any(folder != nullptr && folder->is_finished()))
    return finished_run(folder, options, job, observer);
  options = agreed_options(options, team);
  const Classifier classifier = make_classifier(dataset, options, job, std::exchange(pretrained, {}));
  choose_precision(options, *classifier.model);
  announce(dataset, options, observer);
  if (team.size() > 1)
    observer.message(
        fmt::format("{} processes share each batch of {}", team.size(), options.integer("batch_size")));
  std::optional<Start> start;
  if (begins_with_head(options) && !resuming)
    start = begin_transfer(classifier, dataset, options, placement, folder, observer);
  options = agreed_options(options, team);
  if (options["time"] > 0 && options["steps"] == 0 && options["epochs"] != 0) {
    fit_schedule_to(options.number("time") - stopwatch.seconds(), classifier, dataset, options, placement,
                    observer);
    options = agreed_options(options, team);
  }
  if (folder != nullptr && !resuming) folder->write_setup(options, dataset, classifier.trained_on);

  Trainer trainer(classifier, dataset, options, placement, folder, observer);
  const Position& position = trainer.run(start);
  auto [metrics, rows] = score_kept_weights(trainer, classifier, dataset, options, placement, observer);
  metrics["epoch"] = position.kept_epoch;
  if (folder != nullptr) write_model_file(folder->model_file(), classifier);
  metrics["seconds"] = stopwatch.seconds();
  if (folder != nullptr) {
    folder->write_history(position.history);
    folder->write_predictions(rows, classifier.finds_boxes());
    fs::remove(folder->features_file());
    folder->write_metrics(metrics);
  }
  return {team.leaders(folder != nullptr ? folder->path() : ""), options.all(),
          history_rows(position.history), metrics};
}

}  // namespace

ImageShape input_shape(const Dataset& dataset, const Options& options, const FallbackDecoder& fallback) {
  return choose_shape(dataset, with_model_recipe(options, dataset), fallback);
}

TrainedRun train(const Dataset& dataset, const Job& job, Observer& observer) {
  check_trainable(dataset);
  std::optional<RunFolder> folder;
  if (job.write_files && job.team.leads()) folder.emplace(job.out, job.resume);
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
