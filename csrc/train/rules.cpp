#include "train/rules.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "data/sizing.h"

namespace imgnet::rules {
namespace {

double training_count(const Dataset& dataset) {
  return static_cast<double>(dataset.indices(Split::train).size());
}

int64_t shorter_side(const Dataset& decoded) {
  return std::min(decoded.shape().height, decoded.shape().width);
}

// In such an image every pixel counts, and each costs little.
bool is_small(const Dataset& decoded) { return shorter_side(decoded) < 64; }

// How many values describe an image: a grey one stored as RGB has no more than it shows.
double values_per_image(const Dataset& decoded) {
  const at::Tensor some = decoded.pixels.slice(0, 0, decoded.pixels.size(0), decoded.pixels.size(0) / 64 + 1);
  const bool grey = some.eq(some.narrow(3, 0, 1)).all().item<bool>();
  return static_cast<double>(some.size(1) * some.size(2) * (grey ? 1 : 3));
}

}  // namespace

ImageShape input_shape(const Dataset& found, const ModelKind& kind, const FallbackDecoder& fallback) {
  // A user's own module was most likely written for the images as they are.
  if (const auto own = kind.make ? std::nullopt : common_small_shape(found, fallback)) return *own;
  constexpr int64_t usual_stride = 32;  // of a backbone's last map
  const auto [smallest, largest] = kind.sides;
  const int64_t side = smallest == largest
                           ? largest
                           : (typical_side(found, fallback) + usual_stride - 1) / usual_stride * usual_stride;
  const ImageShape shape = natural_shape(found, std::clamp(side, smallest, largest), fallback);
  return {shape.channels, kind.whole.nearest(shape.height), kind.whole.nearest(shape.width)};
}

double val_fraction(const Dataset& dataset) {
  // These measure a score to within a point or two, and the rest are better spent on training.
  constexpr double enough_images = 1000;
  constexpr double enough_of_a_class = 20;
  constexpr double usual_share = 0.2;
  const double enough =
      std::max(enough_images, enough_of_a_class * static_cast<double>(dataset.classes.size()));
  return std::min(usual_share, std::ceil(1000 * enough / training_count(dataset)) / 1000);
}

std::pair<int64_t, int64_t> class_sizes(const Dataset& dataset) {
  std::vector<int64_t> counts = dataset.class_counts(Split::train);
  std::erase(counts, 0);
  return {std::ranges::min(counts), std::ranges::max(counts)};
}

bool needs_balance(int64_t fewest, int64_t most) {
  constexpr double harmless_ratio = 1.5;  // below it, the odds move a decision less than noise does
  return static_cast<double>(most) > harmless_ratio * static_cast<double>(fewest);
}

int64_t first_stride(const Dataset& decoded) { return is_small(decoded) ? 1 : 2; }

// Groups halve the image down to about 4 x 4. The width grows as the root of the data, so the weights grow in
// step with it.
std::vector<int64_t> widths(const Dataset& decoded, int64_t stride) {
  constexpr double root_of_values_a_filter = 48;  // which gives CIFAR-10 airbench's width
  constexpr double filters_a_class = 4;
  constexpr double narrowest = 64;
  constexpr double widest = 256;
  constexpr int64_t vector = 16;  // floats; the kernels want whole ones
  constexpr size_t many_classes = 8;
  const int groups = std::clamp(
      static_cast<int>(std::bit_width(static_cast<uint64_t>(shorter_side(decoded) / stride))) - 3, 1, 6);
  const double wanted =
      std::sqrt(training_count(decoded) * values_per_image(decoded)) / root_of_values_a_filter;
  const double last = std::clamp(
      std::max(wanted, filters_a_class * static_cast<double>(decoded.classes.size())), narrowest, widest);
  std::vector<int64_t> result;
  for (int group = groups - 1; group >= 0; --group)
    result.push_back(vector * std::max(1L, std::lround(std::ldexp(last, -group) / vector)));
  // Many classes need more mid-level features. Only where images are small can that width be afforded.
  if (decoded.classes.size() >= many_classes && is_small(decoded) && groups >= 3)
    result[groups - 2] = result.back();
  return result;
}

// A third of the extra time, on a log scale, goes into epochs, as from airbench94 to airbench95 and 96. A
// net's cost grows as the square of its width.
NetSize grown_net(NetSize usual, double multiple, bool may_deepen) {
  constexpr double least_multiple = 2;  // below it, more epochs gain as much
  constexpr double multiple_to_deepen = 8;
  constexpr double cost_of_depth = 1.5;
  constexpr int64_t widest = 480;  // Winograd's method stops paying at 512
  constexpr double vector = 16;
  if (multiple < least_multiple) return usual;
  const bool deepens = may_deepen && multiple >= multiple_to_deepen;
  const double factor = std::min(2.0, std::cbrt(multiple) / std::sqrt(deepens ? cost_of_depth : 1));
  for (int64_t& width : usual.widths)
    width = std::min(widest, std::lround(vector * std::round(static_cast<double>(width) * factor / vector)));
  return {usual.widths, usual.depth + (deepens ? 1 : 0)};
}

std::string views(const Dataset& decoded, const ModelKind& kind, bool flip, bool turn) {
  for (const auto& [name, suits] :
       {std::pair{"turned", turn}, {"shifted", flip && is_small(decoded)}, {"mirrored", flip}}) {
    if (suits && std::ranges::count(kind.views, name) > 0) return name;
  }
  return "single";
}

// A zoom takes the nearest pixel, which mangles small images.
double zoom(const Dataset& decoded) { return is_small(decoded) ? 0.05 : 0.2; }

int64_t batch_size(const Dataset& dataset) {
  constexpr double fewest_steps_an_epoch =
      70;  // a short run needs many updates more than it needs smooth ones
  const auto most = static_cast<uint64_t>(training_count(dataset) / fewest_steps_an_epoch);
  return static_cast<int64_t>(std::clamp<uint64_t>(std::bit_floor(most), 16, 512));
}

int64_t validate_every(const Dataset& dataset) {
  // Scoring an image costs a third of training on it; this holds validation to a seventh of the time.
  constexpr double trained_for_each_scored = 2.2;
  const auto validating = static_cast<double>(dataset.indices(Split::val).size());
  return std::lround(
      std::clamp(std::ceil(trained_for_each_scored * validating / training_count(dataset)), 1.0, 1000.0));
}

// Larger images take more passes to learn, and so do fewer images.
int64_t epochs(const Dataset& decoded, const TaskDefaults& task) {
  constexpr int64_t most = 60;
  if (task.images_to_show)
    return std::clamp(std::lround(*task.images_to_show / training_count(decoded)), 3L, most);
  constexpr double values_an_epoch = 300;  // which gives CIFAR-10 the ten that it needs for 94%
  constexpr double plenty_of_images = 10'000;
  const double for_size = std::clamp(values_per_image(decoded) / values_an_epoch, 4.0, 15.0);
  return std::min(
      std::lround(for_size * std::sqrt(std::max(1.0, plenty_of_images / training_count(decoded)))), most);
}

int64_t fewest_head_images(const Dataset& dataset) {
  return std::max<int64_t>(200, 5 * std::ssize(dataset.classes));
}

// Each adds a row of features to the model file, and to the work of a prediction.
int64_t exemplars(const Dataset& dataset, int64_t head_images) {
  return std::min(head_images, std::clamp<int64_t>(4 * std::ssize(dataset.classes), 2000, 6000));
}

bool has_room_to_gain(double score, int64_t judged, bool timed) {
  const double good_enough = timed ? 0.995 : 0.98;  // what is left is mostly wrong labels
  return judged < fewest_to_choose_by || score < good_enough;
}

// The loss tells models apart with far fewer images than accuracy does.
bool is_clearly_better(const at::Tensor& losses, const at::Tensor& quicker_losses) {
  constexpr double standard_errors = 1.65;  // luck gives that one time in twenty
  constexpr double least_share = 0.03;      // a smaller gain is not worth a slower model
  const at::Tensor gains = quicker_losses - losses;
  return gains.mean().item<double>() > std::max(standard_errors * gains.std().item<double>() /
                                                    std::sqrt(static_cast<double>(gains.numel())),
                                                least_share * quicker_losses.mean().item<double>());
}

// Up to the size that the nets were pretrained at, even enlarged images gain.
std::optional<ImageShape> larger_shape(const Dataset& originals, ImageShape own,
                                       const FallbackDecoder& fallback) {
  constexpr int64_t pretrained_side = 224;
  constexpr int64_t most_images = 20'000;  // all are read again
  const int64_t side = std::min(own.height, own.width);
  const int64_t larger = side < 4 * pretrained_side / 5 ? pretrained_side : 3 * side / 2;
  if (std::ssize(originals.samples) > most_images ||
      (larger > pretrained_side && 4 * typical_side(originals, fallback) < 5 * side))
    return {};
  return ImageShape{own.channels, own.height * larger / side, own.width * larger / side};
}

std::vector<ImageShape> smaller_shapes(ImageShape own, const ModelKind& kind) {
  std::vector<ImageShape> shapes;
  const int64_t side = std::min(own.height, own.width);
  for (const int64_t smaller : {3 * side / 4, kind.sides.first}) {
    if (smaller >= kind.sides.first && smaller < side)
      shapes.push_back({own.channels, kind.whole.nearest(own.height * smaller / side),
                        kind.whole.nearest(own.width * smaller / side)});
  }
  return shapes;
}

bool is_worth_tuning(const Dataset& dataset, double score, int64_t judged, const ModelKind& kind, bool timed,
                     c10::Device device) {
  constexpr double enough_to_tune = 200;  // fewer images are more likely to be learnt by heart
  const bool affordable = timed || !device.is_cpu() || score < kind.tuning.worth_it_below;
  return training_count(dataset) >= enough_to_tune && has_room_to_gain(score, judged, timed) && affordable;
}

int64_t tuning_epochs(const Dataset& dataset, int64_t batch_size) {
  constexpr double tuning_steps = 300;  // most of the gain comes by then
  return std::clamp(std::lround(tuning_steps / (training_count(dataset) / static_cast<double>(batch_size))),
                    2L, 15L);
}

}  // namespace imgnet::rules
