#include "train/choices.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/recipes.h"
#include "data/sizing.h"
#include "data/symmetry.h"
#include "models/registry.h"

namespace imgnet {
namespace {

// How many images a detector is shown in all, given enough to show.
constexpr double detector_samples = 12'000;

double training_count(const Dataset& dataset) {
  return static_cast<double>(dataset.indices(Split::train).size());
}

void settle(Options& options, const std::string& name, const Json& value) {
  if (options[name] == "auto") options.set(name, value);
}

void choose_symmetries(Dataset& dataset, Options& options) {
  if (options["flip"] == "auto") {
    options.set("flip", !mirroring_misleads(dataset));
    if (!options.flag("flip"))
      dataset.notes.emplace_back("the classes seem to depend on left and right, so images are not mirrored");
  }
  if (options["turn"] == "auto") options.set("turn", has_no_upright(dataset));
}

void choose_balance(Dataset& dataset, Options& options) {
  if (options["balance"] != "auto") return;
  std::vector<int64_t> counts = dataset.class_counts(Split::train);
  if (dataset.has_boxes()) counts.back() = 0;
  std::erase(counts, 0);
  const auto [fewest, most] = std::ranges::minmax(counts);
  options.set("balance", 2 * most > 3 * fewest);
  if (options.flag("balance")) {
    dataset.notes.push_back(
        fmt::format("classes have from {} to {} training images, and are weighed equally", fewest, most));
  }
}

// How many values describe an image: a grey one stored as RGB has no more than it shows.
double values_per_image(const Dataset& decoded) {
  const at::Tensor some = decoded.pixels.slice(0, 0, decoded.pixels.size(0), decoded.pixels.size(0) / 64 + 1);
  const bool grey = some.eq(some.narrow(3, 0, 1)).all().item<bool>();
  return static_cast<double>(some.size(1) * some.size(2) * (grey ? 1 : 3));
}

// Many classes need more mid-level features. Only where images are small can that width be afforded.
bool needs_wide_middle(const Dataset& decoded) {
  return decoded.classes.size() >= 8 && std::min(decoded.shape().height, decoded.shape().width) < 64;
}

// Groups halve the image down to about 4 x 4. The width grows as the root of the data, so the weights grow
// in step with it.
void choose_fastnet(const Dataset& decoded, Options& options) {
  const auto side = static_cast<uint64_t>(std::min(decoded.pixels.size(1), decoded.pixels.size(2)));
  settle(options, "stride", side < 64 ? 1 : 2);
  const int groups = std::clamp(static_cast<int>(std::bit_width(side / options.integer("stride"))) - 3, 1, 6);
  const double wanted = std::sqrt(training_count(decoded) * values_per_image(decoded)) / 48;
  const double widest =
      std::clamp(std::max(wanted, 4.0 * static_cast<double>(decoded.classes.size())), 64.0, 256.0);
  std::vector<int64_t> widths;
  for (int group = groups - 1; group >= 0; --group)
    widths.push_back(16 * std::max(1L, std::lround(std::ldexp(widest, -group) / 16)));
  if (needs_wide_middle(decoded) && groups >= 3) widths[groups - 2] = widths.back();
  settle(options, "widths", widths);
  const char* const mirror_views = side < 64 ? "shifted" : "mirrored";
  settle(options, "views", options.flag("turn") ? "turned" : options.flag("flip") ? mirror_views : "single");
}

// Larger images take more passes to learn, and so do fewer images.
int64_t scratch_epochs(const Dataset& decoded) {
  const double for_size = std::clamp(values_per_image(decoded) / 300, 4.0, 15.0);
  const double for_count = std::sqrt(std::max(1.0, 10'000 / training_count(decoded)));
  return std::min(std::lround(for_size * for_count), 60L);
}

}  // namespace

std::string choose_recipe(const Dataset& dataset, const FallbackDecoder& fallback) {
  if (dataset.has_boxes()) return "detect";
  return typical_side(dataset, fallback) <= 48 ? "fast" : "transfer";
}

Options with_model_recipe(const Options& options, const Dataset& dataset) {
  const bool given_weights = options["weights"] != "auto" && options["weights"] != "none";
  std::string recipe;
  if (options["model"] == "fastnet") recipe = "fast";
  if (given_weights || (options["weights"] == "auto" && usual_weights().contains(options.text("model"))))
    recipe = "transfer";
  if (dataset.has_boxes()) recipe = options.given().value("model", "detector") == "detector" ? "detect" : "";
  if (recipe.empty()) return options;
  Options layered = built_in_recipe(recipe);
  Options overrides = options;
  if (recipe == "detect") overrides.set("model", "detector");  // which a classifier's weights do not change
  layered.update(overrides);
  return layered;
}

ImageShape choose_shape(const Dataset& dataset, const Options& options, const FallbackDecoder& fallback) {
  const std::string size = options.text("size");
  std::optional<ImageShape> chosen;
  if (size != "auto") chosen = {3, std::stoi(size), std::stoi(size.substr(size.find('x') + 1))};
  // A user's own module was most likely written for the images as they are.
  if (!chosen && options["model"] == "custom") chosen = common_small_shape(dataset, fallback);
  if (!chosen) {
    const auto [smallest, largest] = usual_sides(options);
    const int64_t own = smallest == largest ? largest : (typical_side(dataset, fallback) + 31) / 32 * 32;
    chosen = natural_shape(dataset, std::clamp(own, smallest, largest), fallback);
    for (int64_t* const side : {&chosen->height, &chosen->width}) *side = whole_sides(options).nearest(*side);
  }
  return {options.integer("channels"), chosen->height, chosen->width};
}

// A thousand images measure a score to within a point or two, and the rest are better spent on training.
double choose_val_fraction(const Dataset& dataset) {
  const double enough = std::max(1000.0, 20.0 * static_cast<double>(dataset.classes.size()));
  return std::min(0.2, std::ceil(1000 * enough / training_count(dataset)) / 1000);
}

void choose_for_data(Dataset& decoded, Options& options) {
  choose_symmetries(decoded, options);
  choose_balance(decoded, options);
  if (options["model"] == "fastnet") choose_fastnet(decoded, options);
  // A zoom takes the nearest pixel, which mangles small images.
  settle(options, "zoom", std::min(decoded.shape().height, decoded.shape().width) < 64 ? 0.05 : 0.2);
  const double count = training_count(decoded);
  settle(options, "batch_size",
         std::clamp<uint64_t>(std::bit_floor(static_cast<uint64_t>(count / 70)), 16, 512));
  // Scoring an image costs a third of training on it; this holds validation to a seventh of the time.
  const auto validating = static_cast<double>(decoded.indices(Split::val).size());
  settle(options, "validate_every", std::clamp(std::ceil(2.2 * validating / count), 1.0, 1000.0));
  if (options["model"] == "detector") {
    settle(options, "views", options.flag("flip") ? "mirrored" : "single");
    settle(options, "judge", options["weights"] != "none" && options.flag("calibrate"));
    settle(options, "epochs", std::clamp(std::lround(detector_samples / count), 3L, 60L));
  }
  if (!begins_with_head(options)) settle(options, "epochs", scratch_epochs(decoded));
}

bool has_room_to_gain(const Dataset& decoded, const Metrics& head) {
  if (head.count < fewest_to_choose_by) return training_count(decoded) >= 200;
  return head.balanced_accuracy < 0.98;
}

int64_t choose_tuning_epochs(const Dataset& decoded, const Options& options) {
  const double steps = training_count(decoded) / options.number("batch_size");
  return std::clamp(std::lround(200 / steps), 2L, 15L);
}

}  // namespace imgnet
