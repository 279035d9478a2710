#include "data/augmentation.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>

#include "base/errors.h"
#include "base/random.h"
#include "base/text.h"
#include "image/box.h"

namespace imgnet {
namespace {

// Along one axis, as shares of the side: the point p comes from 0.5 + shift + step * (p - 0.5).
struct AxisMap {
  float step, shift;

  // Takes the nearest pixel. A reflection would show a box's contents twice, so there the edge is repeated.
  void fill(int32_t* sources, int64_t length, bool reflect) const {
    const auto size = static_cast<int32_t>(length);
    const auto extent = static_cast<float>(size);
    // One length is added so that truncation rounds down.
    const float start = extent * (1.5F + shift) + step * (1 - extent) / 2;
    for (int32_t i = 0; i < size; ++i) {
      const int32_t source = static_cast<int32_t>(start + step * static_cast<float>(i)) - size;
      const int32_t reflected = std::min(std::max(source, -1 - source), 2 * size - 1 - source);
      sources[i] = std::clamp(reflect ? reflected : source, 0, size - 1);
    }
  }

  // Gives way as far as is needed to keep the span in view, and returns where it then lies.
  std::pair<float, float> carry(float low, float high) {
    const float reach = std::abs(step) / 2;
    shift = std::min(std::max(shift, high - 0.5F - reach), low - 0.5F + reach);
    const auto moved = [&](float point) {
      return std::clamp(0.5F + (point - 0.5F - shift) / step, 0.F, 1.F);
    };
    return std::minmax({moved(low), moved(high)});
  }
};

}  // namespace

Augmentation::Augmentation(const Options& options)
    : flip_(options.flag("flip")),
      turn_(options.flag("turn")),
      shift_(options["shift"]),
      zoom_(options["zoom"]),
      jitter_(options["jitter"]),
      seed_(options.integer("seed")) {}

void Augmentation::draw(kernels::GatherPlan& plan, const at::Tensor& boxes, ImageShape shape,
                        int64_t epoch) const {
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
    const bool transposed = plan.transposed.defined() && random.coin();
    if (plan.transposed.defined()) plan.transposed.data_ptr<bool>()[i] = transposed;
    mirrored ^= upside_down != transposed;
    Box box{};
    if (boxes.defined()) std::copy_n(boxes.const_data_ptr<float>() + 4 * i, 4, box.begin());
    const float fitting = std::max({step, box[2] - box[0], box[3] - box[1]});
    AxisMap down{upside_down ? -fitting : fitting, random.within(shift_)};
    AxisMap across{mirrored ? -fitting : fitting, random.within(shift_)};
    if (!is_empty(box)) {
      const int x = transposed ? 1 : 0;  // the axis of the source that runs across
      const auto [left, right] = across.carry(box[x], box[x + 2]);
      const auto [top, bottom] = down.carry(box[1 - x], box[3 - x]);
      std::ranges::copy(Box{left, top, right, bottom}, boxes.data_ptr<float>() + 4 * i);
    }
    down.fill(rows + i * shape.height, shape.height, !boxes.defined());
    across.fill(columns + i * shape.width, shape.width, !boxes.defined());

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
