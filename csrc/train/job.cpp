#include "train/job.h"

#include <fmt/ranges.h>

#include "base/hardware.h"
#include "base/text.h"
#include "data/layout.h"
#include "data/sizing.h"
#include "data/splits.h"
#include "data/symmetry.h"
#include "kernels/buffers.h"
#include "models/registry.h"
#include "train/test_loop.h"
#include "train/trainer.h"

namespace imgnet {
namespace {

void check_combination(const Options& options) {
  options.check_all_apply();
  if (options.flag("batch_norm") && options.integer("batch_size") < 2) {
    throw UsageError("batch_norm needs a batch_size of 2 or more.");
  }
}

Dataset prepare_data(const Dataset& found, ImageShape shape, Options& options, const Job& job,
                     Observer& observer) {
  Dataset dataset = decode(found, shape, job.fallback, observer);
  check_trainable(dataset);
  const std::vector<uint64_t> digests = image_digests(dataset);
  choose_validation(dataset, digests, options.number("val_fraction"), options.integer("seed"));
  if (const int64_t leaked = count_leaked(dataset, digests); leaked > 0) {
    dataset.notes.push_back(fmt::format(
        "{} validation or test images are copies of training images, which flatters the score", leaked));
  }
  const int64_t validating = std::ssize(dataset.indices(Split::val));
  if (validating < fewest_to_choose_by && options.text("keep") == "best" &&
      options.number("val_fraction") > 0) {
    dataset.notes.push_back(fmt::format(
        "{} validation images are too few to choose an epoch by, so the last weights are kept", validating));
  }
  if (options["flip"] == "auto") {
    options.set("flip", !mirroring_misleads(dataset));
    if (!options.flag("flip"))
      dataset.notes.emplace_back("the classes seem to depend on left and right, so images are not mirrored");
  }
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

void announce(const Dataset& dataset, const Classifier& classifier, const Options& options,
              Observer& observer) {
  observer.message(fmt::format("{} classes ({}); {} training, {} validation and {} test images",
                               dataset.classes.size(), listing(dataset.classes),
                               dataset.indices(Split::train).size(), dataset.indices(Split::val).size(),
                               dataset.indices(Split::test).size()));
  observer.message(fmt::format("{} at {} on {}, in {} with {} threads; augmentation: {}",
                               classifier.architecture["model"].get<std::string>(), options.text("size"),
                               options.text("device"), options.text("precision"), options.integer("threads"),
                               Augmentation(options).describe()));
}

Json metrics_json(const Metrics& metrics) { return nlohmann::json(metrics); }

}  // namespace

ImageShape input_shape(const Dataset& dataset, const Options& options, const FallbackDecoder& fallback) {
  const std::string size = options.text("size");
  std::optional<ImageShape> chosen;
  if (size != "auto") chosen = {3, std::stoi(size), std::stoi(size.substr(size.find('x') + 1))};
  // A user's own module was most likely written for the images as they are.
  if (!chosen && options["model"] == "custom") chosen = common_small_shape(dataset, fallback);
  ImageShape shape = chosen ? *chosen : natural_shape(dataset, usual_side(options), fallback);
  shape.channels = options.integer("channels");
  return shape;
}

TrainedRun train(const Dataset& found, const Job& job, Observer& observer) {
  const Stopwatch stopwatch;
  check_trainable(found);
  std::optional<RunFolder> folder;
  if (job.write_files) folder.emplace(job.out, job.resume);
  Options options = folder ? folder->merge_options(job.options) : job.options;
  check_combination(options);
  const c10::Device device = choose_device(options.text("device"));
  const ScopedThreads threads(options.integer("threads"));
  const kernels::ScopedBufferReuse reuse;

  // The model comes before the images, so that a size too small for it fails at once.
  const ImageShape shape = input_shape(found, options, job.fallback);
  Classifier classifier{job.custom_model, architecture_of(options), found.classes, {}};
  if (!job.custom_model) {
    classifier.model = make_model(options, shape, std::ssize(found.classes));
    classifier.model->initialize(options.text("init"), options.integer("seed"));
  }
  classifier.model->to(device);
  options.set("size", {shape.height, shape.width});
  options.set("device", device.str());
  options.set("threads", threads.count());
  if (options.text("precision") == "auto") {
    const bool gains = has_fast_bf16(device) && !(device.is_cpu() && classifier.model->has_fused_kernels());
    options.set("precision", gains ? "bf16" : "fp32");
  }

  const Dataset dataset = prepare_data(found, shape, options, job, observer);
  classifier.preprocessing = Preprocessing::fit(dataset, options.text("normalize"));
  check_output(classifier, dataset.pixels.slice(0, 0, 2).to(device));
  announce(dataset, classifier, options, observer);
  if (folder && !folder->has_checkpoint()) folder->write_setup(options, dataset);

  Trainer trainer(classifier, dataset, options, folder ? &*folder : nullptr, observer);
  const Position& position = trainer.run();
  Json metrics = Json::object();
  const Metrics& val = position.history[position.kept_epoch].val;
  if (val.count > 0) metrics["val"] = metrics_json(val);
  if (const Metrics test = trainer.score_split(Split::test); test.count > 0)
    metrics["test"] = metrics_json(test);
  metrics["epoch"] = position.kept_epoch;
  metrics["seconds"] = stopwatch.seconds();
  if (folder) {
    folder->write_history(position.history);
    folder->write_metrics(metrics);
  }
  return {folder ? folder->path() : fs::path(), classifier, options.all(), history_rows(position.history),
          metrics};
}

std::string summarize(const TrainedRun& run) {
  std::string text;
  for (const char* split : {"val", "test"}) {
    if (!run.metrics.contains(split)) continue;
    const Metrics metrics = nlohmann::json(run.metrics[split]);
    text += fmt::format("{}: {} ({} images)\n", split, describe(metrics), metrics.count);
  }
  return text + fmt::format("saved the weights of epoch {} to {} ({:.1f} s)",
                            run.metrics["epoch"].get<int64_t>(), (run.folder / model_file_name).string(),
                            run.metrics["seconds"].get<double>());
}

}  // namespace imgnet
