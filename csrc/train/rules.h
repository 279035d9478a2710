#pragma once

#include "data/dataset.h"
#include "models/registry.h"
#include "tasks/task.h"

// The rules of thumb by which the Planner sets options from the data.
namespace imgnet::rules {

// Up to this side, a pretrained net sees too little.
inline constexpr int64_t too_small_for_pretrained = 48;

ImageShape input_shape(const Dataset& found, const ModelKind& kind, const FallbackDecoder& fallback);
double val_fraction(const Dataset& dataset);

// The training images of the rarest class that has any, and of the commonest.
std::pair<int64_t, int64_t> class_sizes(const Dataset& dataset);
bool needs_balance(int64_t fewest, int64_t most);

int64_t first_stride(const Dataset& decoded);
std::vector<int64_t> widths(const Dataset& decoded, int64_t stride);
struct NetSize {
  std::vector<int64_t> widths;
  int64_t depth;
};
// For a run that has time for `multiple` times the usual epochs of the usual net.
NetSize grown_net(NetSize usual, double multiple, bool may_deepen);
std::string views(const Dataset& decoded, const ModelKind& kind, bool flip, bool turn);
double zoom(const Dataset& decoded);
int64_t batch_size(const Dataset& dataset);
int64_t validate_every(const Dataset& dataset);
int64_t epochs(const Dataset& decoded, const TaskDefaults& task);

inline constexpr double usual_rate = 0.001;

// With more training images, setting some aside costs the head nothing.
inline constexpr int64_t most_cross_validated = 5000;
// These tell a better rung from a worse, and past those a head gains little.
inline constexpr int64_t images_to_compare_on = 2000, most_head_images = 20'000;
int64_t fewest_head_images(const Dataset& dataset);
int64_t exemplars(const Dataset& dataset, int64_t head_images);

// Given a head's strict balanced accuracy on that many images, and whether the user has given the run time.
bool has_room_to_gain(double score, int64_t judged, bool timed);
// From each image's loss under a slower model and under the quicker one.
bool is_clearly_better(const at::Tensor& losses, const at::Tensor& quicker_losses);
// To try when there is time to spare, and when it is short; the largest first.
std::optional<ImageShape> larger_shape(const Dataset& originals, ImageShape own,
                                       const FallbackDecoder& fallback);
std::vector<ImageShape> smaller_shapes(ImageShape own, const ModelKind& kind);

bool is_worth_tuning(const Dataset& dataset, double score, int64_t judged, const ModelKind& kind, bool timed,
                     c10::Device device);
// Shorter fine-tuning gains nothing, in the time of scoring that many images; nor does longer.
inline constexpr double least_tuning_in_passes = 2500;
inline constexpr int64_t most_tuning_epochs = 40;
int64_t tuning_epochs(const Dataset& dataset, int64_t batch_size);

}  // namespace imgnet::rules
