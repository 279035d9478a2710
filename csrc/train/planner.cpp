#include "train/planner.h"

#include <algorithm>

#include "base/recipes.h"
#include "data/pixel_range.h"
#include "data/sizing.h"
#include "data/symmetry.h"
#include "machine/device.h"
#include "machine/hardware.h"
#include "machine/memory.h"
#include "models/registry.h"
#include "tasks/recall.h"
#include "train/detection_rules.h"
#include "train/rules.h"

namespace imgnet {
namespace {

// `given` over the recipe that their model or weights call for, if any.
Options over_recipe(Options given, const Task& task) {
  const TaskDefaults defaults = task.defaults();
  // Weights decide the model, unless it is merely built on them.
  const bool open = given["weights"] == "auto" || given["weights"] == "none" ||
                    !kind_named(defaults.model).backbone.empty();
  if (open && !given.given().contains("model") && given["model"] != defaults.model)
    given.set("model", defaults.model);
  const ModelKind& kind = kind_of(given);
  const bool pretrained =
      given["weights"] == "auto" ? !kind.usual_weights.empty() : given["weights"] != "none";
  const std::string& recipe =
      pretrained && !defaults.transfer_recipe.empty() ? defaults.transfer_recipe : kind.recipe;
  if (recipe.empty()) return given;
  Options layered = built_in_recipe(recipe);
  layered.update(given);
  return layered;
}

// An option's choices are declared in the order of its enum.
template <typename Enum>
Enum choice_of(const Options& options, const std::string& name) {
  const Json& choices = Options::declarations()[name]["choices"];
  return static_cast<Enum>(std::find(choices.begin(), choices.end(), options[name]) - choices.begin());
}

}  // namespace

std::vector<std::string> possible_tasks(const Options& options) {
  const bool open = !options.given().contains("model") &&
                    (options.given().contains("weights") || options["task"] != "auto");
  return open ? std::vector<std::string>() : kind_of(options).tasks;
}

std::string choose_recipe(const Dataset& dataset, const FallbackDecoder& fallback) {
  const TaskDefaults defaults = task_of(dataset).defaults();
  if (!defaults.recipe.empty()) return defaults.recipe;
  return typical_side(dataset, fallback) <= rules::too_small_for_pretrained ? "fast"
                                                                            : defaults.transfer_recipe;
}

Augmentation augmentation_of(const Options& options) {
  return {
      options["flip"],   options["turn"], options["shift"],    options["zoom"],
      options["jitter"], options["seed"], options["variants"], kind_of(options).finds_several.has_value()};
}

Planner::Planner(const Options& given, const Dataset& found, ProcessGroup processes)
    : task_(&task_of(found)), processes_(std::move(processes)), options_(given) {
  agree();
  given_ = options_;
  const bool counted = options_.given().contains("max_objects") && options_["max_objects"] != "auto";
  options_ = over_recipe(options_,
                         counted ? task_named(found.task, options_["max_objects"] > 1) : usual_task(found));
  task_ = &task_named(found.task, kind_of(options_).finds_several.has_value());
  settle("max_objects", kind_of(options_).finds_several ? rules::max_objects(found) : 1);
  options_.set("task", task_->name());
  options_.set("device", choose_device(options_.text("device")).str());
  options_.set("threads", thread_count(options_.integer("threads")));
  if (options_["weights"] == "auto" && options_["model"] == "auto") open_.insert("model");
  if (options_["weights"] == "auto" || options_["weights"] == "none") settle("model", first_backbone);
  const ModelKind& kind = kind_of(options_);
  const std::string& usual = (kind.backbone.empty() ? kind : model_kinds().at(kind.backbone)).usual_weights;
  settle("weights", usual.empty() ? "none" : usual);
}

void Planner::settle(const std::string& name, const Json& value) {
  if (options_[name] == "auto") options_.set(name, value);
}

// Only the options that describe this machine stay its own.
void Planner::agree() {
  if (processes_.size() == 1) return;
  Json agreed = Json::parse(processes_.broadcast(to_text(options_.given())));
  for (const auto& [name, rule] : Options::declarations().items()) {
    if (rule.contains("of_the_machine")) agreed[name] = options_[name];
  }
  options_ = Options(agreed);
}

Placement Planner::placement() const {
  return {choose_device(options_.text("device")),
          options_["resident"] == "auto" ? std::nullopt : std::optional(options_.flag("resident")),
          processes_};
}

int Planner::threads() const { return options_["threads"]; }

std::optional<std::string> Planner::starting_weights() const {
  return options_["weights"] == "none" ? std::nullopt : std::optional(options_.text("weights"));
}

// A detector that was only the default gives way to the one that the weights are for.
void Planner::follow_weights(const std::string& model, const Dataset& found) {
  const ModelKind& usual = kind_of(options_);
  if (given_.given().contains("model") || usual.backbone.empty() || usual.backbone == model) return;
  for (const auto& [name, kind] : model_kinds()) {
    const bool alike = kind.finds_several.has_value() == usual.finds_several.has_value();
    if (kind.tasks != usual.tasks || (name != model && !(alike && kind.backbone == model))) continue;
    Options chosen = given_;
    chosen.set("model", name);
    *this = Planner(chosen, found, processes_);
    return;
  }
}

void Planner::adopt(const Pretrained& pretrained, const Dataset& found) {
  follow_weights(pretrained.architecture["model"], found);
  Json implied = pretrained.architecture;
  const bool only_backbone = implied["model"] == kind_of(options_).backbone;
  if (only_backbone) implied.erase("model");
  const ImageShape shape = pretrained.preprocessing.shape;
  if (shape.values() > 0) implied["channels"] = shape.channels;
  if (shape.values() > 0 && !only_backbone && options_["size"] == "auto")
    implied["size"] = {shape.height, shape.width};
  // These suit the data, not the weights.
  if (implied.contains("views")) implied["views"] = options_.given().value("views", "auto");
  for (const char* const name : {"head", "exemplars", "max_objects"}) implied.erase(name);
  if (only_backbone || options_["head"] == "linear" || options_.given().value("partner", "") == "none")
    implied.erase("partner");
  if (only_backbone) implied.erase("views");
  for (const auto& [name, value] : implied.items()) {
    if (name != "size" && options_.given().contains(name) && options_[name] != "auto" &&
        options_[name] != value) {
      throw UsageError("the weights {} have {} {}, not {}.\nLeave that option out.", options_.text("weights"),
                       name, to_text(value), to_text(options_[name]));
    }
    options_.set(name, value);
  }
}

InputPlan Planner::plan_input(const Dataset& found, const Pretrained* pretrained,
                              const FallbackDecoder& fallback) {
  for (const char* const name : {"size", "views", "partner", "exemplars", "head_images", "flip", "turn"}) {
    if (fits_head() && options_[name] == "auto") open_.insert(name);
  }
  settle("head", fits_head() && options_.applies("head") ? "kernel" : "linear");
  settle("partner", "none");
  check_combination(found);
  const InputPlan input{input_format(found, fallback), options_["classes"], options_.text("group")};
  options_.set("size", {input.format.shape.height, input.format.shape.width});
  options_.set("pixel_range", {input.format.range.low, input.format.range.high});
  const std::vector<std::string>& classes = input.classes.empty() ? found.classes : input.classes;
  task_->check_classes(classes, options_.number("threshold"));
  parse_recall_goals(options_["recall"], *task_, classes);
  Options rough = options_;
  if (fits_head()) {
    rough.set("exemplars", 1);
    if (is_open("views")) rough.set("views", "single");
  }
  const Json architecture = architecture_of(rough);
  if (kind_of(options_).make && std::count(architecture.begin(), architecture.end(), "auto") == 0) {
    const auto trial = make_model(rough, input.format.shape, std::ssize(classes));
    if (pretrained != nullptr) check_tensors(trial->starting_state(pretrained->tensors), trial->state());
    check_memory(*trial, input.format.shape, found);
  }
  return input;
}

void Planner::check_combination(const Dataset& found) const {
  options_.check_all_apply();
  const ModelKind& kind = kind_of(options_);
  if (options_["precision"] == "int8")
    throw UsageError("int8 only predicts.\nTrain without it, then give --precision int8 to predict or eval.");
  if (options_.flag("batch_norm") && options_["batch_size"] == 1)
    throw UsageError("batch_norm needs a batch_size of 2 or more.");
  if (options_["epochs"] == 0 && !fits_head())
    throw UsageError("epochs must be 1 or more, unless there are pretrained weights to fit a head on.");
  if (!fits_head() && (options_["head"] == "kernel" || options_["cross_validate"] == true))
    throw UsageError("a kernel head and cross_validate need pretrained weights.");
  if (options_.flag("calibrate") && !kind.calibrates)
    throw UsageError("model {} cannot be calibrated.\nUse --no-calibrate.", options_.text("model"));
  check_suits(found, kind.tasks, "model " + options_.text("model"));
  if (options_["val_fraction"] != "auto" &&
      options_.number("test_fraction") + options_.number("val_fraction") >= 1)
    throw UsageError("val_fraction and test_fraction leave nothing to train on.");
}

// A lower bound: the weights, their gradients, a momentum and the kept copy, and one batch.
void Planner::check_memory(const Model& model, ImageShape shape, const Dataset& found) const {
  const int64_t batch = options_["batch_size"] == "auto" ? 1 : options_.integer("batch_size");
  int64_t bytes = 4 * shape.values() * std::min(batch, std::ssize(found.samples));
  for (const auto& [name, tensor] : model.state()) bytes += 4 * static_cast<int64_t>(tensor.nbytes());
  if (bytes <= memory_limit() || !placement().device.is_cpu()) return;
  throw Error("{} at {} needs over {:.1f} GB of memory, and there are {:.1f}.\nLower size or batch_size.",
              options_.text("model"), options_.text("size"), static_cast<double>(bytes) / 1e9,
              static_cast<double>(memory_limit()) / 1e9);
}

PixelFormat Planner::input_format(const Dataset& found, const FallbackDecoder& fallback) const {
  const std::string size = options_.text("size");
  const ModelKind& kind = kind_of(options_);
  const ImageShape shape =
      size != "auto" ? ImageShape{3, std::stoi(size), std::stoi(size.substr(size.find('x') + 1))}
      : kind.finds_several
          ? rules::detector_shape(found, kind, detector_seconds(), fallback)
          : rules::input_shape(found, is_open("model") ? kind_named(kind.stronger) : kind, fallback);
  const Json& range = options_["pixel_range"];
  if (range != "auto" && (range.size() != 2 || range[0] > range[1]))
    throw UsageError("pixel_range is two numbers, LOW,HIGH, not {}.", to_text(range));
  return {{options_.integer("channels"), shape.height, shape.width},
          range != "auto"       ? PixelRange{range[0], range[1]}
          : found.range.empty() ? find_pixel_range(found, fallback)
                                : found.range,
          options_["coarse_jpeg"]};
}

SplitPlan Planner::plan_splits(const Dataset& decoded) {
  const bool has_val = options_["test_fraction"] == 0 && !decoded.indices(Split::val).empty();
  settle("cross_validate", fits_head() && options_["val_fraction"] == "auto" &&
                               std::ssize(decoded.indices(Split::train)) <= rules::most_cross_validated);
  settle("val_fraction", rules::val_fraction(decoded));
  if (has_val || options_["val_fraction"] == 0) options_.set("cross_validate", false);
  return {options_["val_fraction"], options_["test_fraction"], options_["seed"], options_["cross_validate"]};
}

void Planner::plan_model(Dataset& decoded) {
  note_limits(decoded);
  for (const char* const name : {"flip", "turn"}) {
    if (is_open(name)) options_.set(name, false);
  }
  if (options_["flip"] == "auto") {
    options_.set("flip", !mirroring_misleads(decoded));
    if (!options_.flag("flip"))
      decoded.notes.emplace_back("the classes seem to depend on left and right, so images are not mirrored");
  }
  if (options_["turn"] == "auto") options_.set("turn", has_no_upright(decoded));
  if (!task_->defaults().has_rival_classes) options_.set("balance", false);
  if (options_["balance"] == "auto") {
    const auto [fewest, most] = rules::class_sizes(decoded);
    options_.set("balance", rules::needs_balance(fewest, most));
    if (options_.flag("balance"))
      decoded.notes.push_back(
          fmt::format("classes have from {} to {} training images, and are weighed equally", fewest, most));
  }
  settle("stride", rules::first_stride(decoded));
  for (const char* const name : {"widths", "depth"}) {
    if (options_[name] == "auto") open_.insert(name);
  }
  if (is_open("widths")) options_.set("widths", rules::widths(decoded, options_["stride"]));
  settle("depth", Options().integer("depth"));
  settle("views", rules::views(decoded, kind_of(options_), options_["flip"], options_["turn"]));
  settle("judge", starting_weights().has_value() && options_.flag("calibrate"));
  settle("crop", kind_named(options_["reader"]).crop);
  settle("zoom", rules::zoom(decoded));
  settle("batch_size", rules::batch_size(decoded));
  settle("validate_every", rules::validate_every(decoded));
  if (const auto cost = kind_of(options_).finds_several) plan_detector(decoded, *cost);
  settle("variants", 0);
  if (!fits_head()) {
    if (options_["epochs"] == "auto") options_.set("epochs", rules::epochs(decoded, task_->defaults()));
    settle("lr", rules::usual_rate);
    settle("exemplars", 0);
    settle("head_images", 0);
  }
  agree();
}

// A GPU can afford the most of everything.
double Planner::detector_seconds() const {
  constexpr double gpu_speedup = 20;
  return (options_["time"] > 0 ? options_.number("time") : rules::usual_detector_seconds) *
         (placement().device.is_cpu() ? 1 : gpu_speedup);
}

int64_t Planner::map_cache_bytes() const { return rules::map_cache_bytes() / processes_.size(); }

void Planner::plan_detector(const Dataset& decoded, const DetectorCost& cost) {
  const bool caches = cost.frozen > 0 && placement().device.is_cpu() &&
                      options_["freeze"] >= built_in_recipe(kind_of(options_).recipe)["freeze"];
  const bool rounds = options_["precision"] == "auto" ? has_fast_int16() : options_["precision"] != "fp32";
  if (options_["variants"] == "auto") open_.insert("variants");
  settle(
      "variants",
      caches ? rules::variants(decoded, cost, detector_seconds(), map_cache_bytes() / (rounds ? 2 : 4)) : 0);
  settle("epochs", rules::detector_epochs(decoded, cost, detector_seconds(), options_["variants"]));
}

bool Planner::climbs_high() const { return options_["time"] > 0 || !placement().device.is_cpu(); }

int64_t Planner::most_head_images() const {
  return is_open("head_images") || options_["head_images"] == 0 ? rules::most_head_images
                                                                : options_.integer("head_images");
}

Planner Planner::changed(const Json& changes) const {
  Planner planner = *this;
  for (const auto& [name, value] : changes.items()) planner.options_.set(name, value);
  return planner;
}

void Planner::plan_head(const Dataset& decoded, int64_t images) {
  const bool kernel = options_["head"] == "kernel";
  options_.set("head_images", images);
  if (!kernel || is_open("exemplars") || options_["exemplars"] == 0)
    options_.set("exemplars", kernel ? rules::exemplars(decoded, images) : 0);
  settle("lr", kind_of(options_).tuning.rate);
}

void Planner::allow_augmentation(const std::string& views) {
  if (is_open("flip") && views != "single") options_.set("flip", views == "mirrored");
  if (is_open("turn") && views != "single") options_.set("turn", views == "turned");
}

ModelPlan Planner::model() const {
  return {Options(architecture_of(options_)),
          options_["init"],
          options_["normalize"],
          options_["seed"],
          options_["freeze"],
          options_["threshold"]};
}

void Planner::note_limits(Dataset& decoded) const {
  if (!decoded.range.empty())
    decoded.notes.push_back(fmt::format("values from {:g} to {:g} are stretched from black to white",
                                        decoded.range.low, decoded.range.high));
  const int64_t validating = std::ssize(decoded.indices(Split::val));
  if (validating < fewest_to_choose_by && options_["keep"] == "best" && options_["val_fraction"] > 0 &&
      !options_.flag("cross_validate")) {
    decoded.warn(
        fmt::format("{} validation images are too few to choose an epoch by, so the last weights are kept{}",
                    validating, options_.flag("calibrate") ? ", and confidences are not calibrated" : ""));
  }
  const WholeSides whole = kind_of(options_).whole;
  const ImageShape shape = decoded.shape();
  if (const ImageShape best{shape.channels, whole.nearest(shape.height), whole.nearest(shape.width)};
      whole.blind_elsewhere && best != shape) {
    decoded.notes.push_back(
        fmt::format("at {}, {} does not read the right and bottom edges; at {}x{} it reads every pixel",
                    options_.text("size"), options_.text("model"), best.height, best.width));
  }
}

Precision Planner::plan_precision(const Model& model) {
  settle("precision", precision_name(training_precision(model, placement().device)));
  agree();
  return precision_named(options_["precision"]);
}

bool Planner::fits_head() const { return starting_weights() && !task_->defaults().transfer_recipe.empty(); }

void Planner::plan_tuning(const Dataset& decoded, double score, int64_t judged) {
  if (options_["epochs"] != "auto") return;
  const bool timed = options_["time"] > 0;
  if (!rules::is_worth_tuning(decoded, score, judged, kind_of(options_), timed, placement().device)) {
    options_.set("epochs", 0);
  } else if (!time_limit()) {
    options_.set("epochs", rules::tuning_epochs(decoded, options_["batch_size"]));
  }
  agree();
}

std::optional<double> Planner::time_limit() const {
  const bool open = options_["time"] > 0 && options_["steps"] == 0 && options_["epochs"] != 0;
  return open ? std::optional(options_.number("time")) : std::nullopt;
}

bool Planner::grow_net(const Dataset& decoded, Length affordable) {
  const Json usual = architecture_of(options_);
  const auto [widths, depth] = rules::grown_net(
      {options_["widths"], options_["depth"]},
      static_cast<double>(affordable.epochs) / static_cast<double>(rules::epochs(decoded, task_->defaults())),
      is_open("depth"));
  options_.set("widths", widths);
  options_.set("depth", depth);
  agree();
  return architecture_of(options_) != usual;
}

void Planner::set_length(Length length) {
  options_.set("epochs", length.epochs);
  options_.set("steps", length.steps);
  if (is_open("variants")) options_.set("variants", length.variants);
  agree();
}

TrainingPlan Planner::training() const {
  const Json& lr = options_["lr"];
  const std::vector<double> rates(lr.begin(), lr.end());
  return {
      .seed = options_["seed"],
      .batch_size = options_["batch_size"],
      .augmentation = augmentation_of(options_),
      .loss = {choice_of<LossKind>(options_, "loss"), options_["label_smoothing"], options_["balance"]},
      .optimizer = {choice_of<UpdateRule>(options_, "optimizer"), options_["momentum"],
                    options_[options_.applies("weight_decay") ? "weight_decay" : "l2"],
                    options_.number("muon_lr") / rates.front(), options_["backbone_lr"]},
      .schedule = {rates,
                   lr.is_array() ? ScheduleShape::constant : choice_of<ScheduleShape>(options_, "schedule"),
                   options_["warmup"],
                   options_["epochs"] == "auto" || time_limit() ? 1 : options_.integer("epochs"),
                   options_["steps"]},
      .validate_every = options_["validate_every"],
      .patience = options_["patience"],
      .keep_best = options_["keep"] == "best",
      .fitted_head = fits_head(),
      .calibrate = options_["calibrate"],
      .cuda_graph = options_["cuda_graph"],
      .recall = options_["recall"]};
}

std::string Planner::describe_model() const {
  std::string model = options_.text(options_.applies("timm_model") ? "timm_model" : "model");
  if (options_.applies("widths")) model += " " + to_text(options_["widths"]);
  if (options_["partner"] != "none") model += " + " + options_.text("partner");
  model += " at " + options_.text("size");
  return fits_head() && options_["views"] != "single" ? fmt::format("{}, {}", model, options_.text("views"))
                                                      : model;
}

std::string Planner::describe() const {
  const auto weights = starting_weights();
  return fmt::format("{}{} on {}, in {} with {} threads; augmentation: {}", describe_model(),
                     weights ? " from " + *weights : "", options_.text("device"), options_.text("precision"),
                     threads(), augmentation_of(options_).describe());
}

}  // namespace imgnet
