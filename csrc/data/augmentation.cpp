#include "data/augmentation.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "base/errors.h"
#include "base/random.h"
#include "base/text.h"

namespace imgnet {
namespace {

// Where each pixel along one axis comes from: the nearest, reflected at the edges.
void map_axis(int32_t* sources, int64_t length, float step, float shift) {
  const auto size = static_cast<int32_t>(length);
  const auto extent = static_cast<float>(size);
  // One length is added so that truncation rounds down.
  const float start = extent * (1.5F + shift) + step * (1 - extent) / 2;
  for (int32_t i = 0; i < size; ++i) {
    const int32_t source = static_cast<int32_t>(start + step * static_cast<float>(i)) - size;
    sources[i] = std::max(0, std::min(std::max(source, -1 - source), 2 * size - 1 - source));
  }
}

}  // namespace

Augmentation::Augmentation(const Options& options)
    : flip_(options.flag("flip")),
      turn_(options.flag("turn")),
      shift_(options["shift"]),
      zoom_(options["zoom"]),
      jitter_(options["jitter"]),
      seed_(options.integer("seed")) {}

void Augmentation::draw(kernels::GatherPlan& plan, ImageShape shape, int64_t epoch) const {
  if (!flip_ && !turn_ && shift_ == 0 && zoom_ == 0 && jitter_ == 0) return;
  const int64_t count = plan.indices.numel();
  plan.rows = at::empty({count, shape.height}, at::kInt);
  plan.columns = at::empty({count, shape.width}, at::kInt);
  if (turn_ && shape.height == shape.width) plan.transposed = at::empty({count}, at::kBool);
  const auto* const indices = plan.indices.const_data_ptr<int64_t>();
  auto* const rows = plan.rows.data_ptr<int32_t>();
  auto* const columns = plan.columns.data_ptr<int32_t>();
  auto* scale = plan.scale.data_ptr<float>();
  auto* offset = plan.offset.data_ptr<float>();
  for (int64_t i = 0; i < count; ++i) {
    Random random(seed_, Draw::augmentation, epoch, indices[i]);
    const float step = 1 + random.within(zoom_);
    // Every other epoch rather than by chance, so that each image is seen both ways as soon as can be.
    bool mirrored = flip_ && Random(seed_, Draw::augmentation, 0, indices[i]).coin() == (epoch % 2 == 0);
    // Each of these two reverses the image, so with a mirroring they make a turn.
    const bool upside_down = turn_ && random.coin();
    if (plan.transposed.defined()) mirrored ^= plan.transposed.data_ptr<bool>()[i] = random.coin();
    mirrored ^= upside_down;
    map_axis(rows + i * shape.height, shape.height, upside_down ? -step : step, random.within(shift_));
    map_axis(columns + i * shape.width, shape.width, mirrored ? -step : step, random.within(shift_));

    constexpr float mid_grey = 127.5F;
    const float contrast = 1 + random.within(jitter_);
    const float lift = mid_grey * (random.within(jitter_) + 1 - contrast);
    for (int64_t channel = 0; channel < shape.channels; ++channel) {
      *offset++ += *scale * lift;
      *scale++ *= contrast;
    }
  }
}

std::string Augmentation::describe() const {
  std::vector<std::string> parts;
  if (flip_) parts.emplace_back("flip");
  if (turn_) parts.emplace_back("turn");
  for (const auto& [name, amount] : {std::pair{"shift", shift_}, {"zoom", zoom_}, {"jitter", jitter_}}) {
    if (amount > 0) parts.push_back(fmt::format("{} {}", name, amount));
  }
  return parts.empty() ? "none" : listing(parts);
}

}  // namespace imgnet
