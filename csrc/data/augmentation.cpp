#include "data/augmentation.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>
#include <span>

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

  // Gives way as far as is needed to keep the span in view.
  void keep(float low, float high) {
    const float reach = std::abs(step) / 2;
    shift = std::min(std::max(shift, high - 0.5F - reach), low - 0.5F + reach);
  }

  std::pair<float, float> moved(float low, float high) const {
    const auto move = [&](float point) { return std::clamp(0.5F + (point - 0.5F - shift) / step, 0.F, 1.F); };
    return std::minmax({move(low), move(high)});
  }
};

Box hull_of(std::span<const Box> boxes) {
  Box hull{};
  for (const Box& box : boxes) {
    if (is_empty(box)) continue;
    hull = is_empty(hull) ? box
                          : Box{std::min(hull[0], box[0]), std::min(hull[1], box[1]),
                                std::max(hull[2], box[2]), std::max(hull[3], box[3])};
  }
  return hull;
}

// `x` is the axis of the source that runs across.
Box carried(const Box& box, const AxisMap& across, const AxisMap& down, int x) {
  constexpr float least_in_view = 0.25F;  // less could not be recognised
  const auto [left, right] = across.moved(box[x], box[x + 2]);
  const auto [top, bottom] = down.moved(box[1 - x], box[3 - x]);
  const Box moved{left, top, right, bottom};
  return !is_empty(box) && area(moved) * std::abs(across.step * down.step) >= least_in_view * area(box)
             ? moved
             : Box();
}

}  // namespace

void Augmentation::draw(kernels::GatherPlan& plan, const at::Tensor& boxes, ImageShape shape,
                        int64_t epoch) const {
  if (!flip && !turn && shift == 0 && zoom == 0 && jitter == 0) return;
  if (variants > 0) epoch = 1 + (epoch - 1) % variants;
  const int64_t count = plan.indices.numel();
  plan.rows = at::empty({count, shape.height}, at::kInt);
  plan.columns = at::empty({count, shape.width}, at::kInt);
  if (turn && shape.height == shape.width) plan.transposed = at::empty({count}, at::kBool);
  const auto* const indices = plan.indices.const_data_ptr<int64_t>();
  auto* const rows = plan.rows.data_ptr<int32_t>();
  auto* const columns = plan.columns.data_ptr<int32_t>();
  auto* scale = plan.scale.data_ptr<float>();
  auto* offset = plan.offset.data_ptr<float>();
  for (int64_t i = 0; i < count; ++i) {
    Random random(seed, Draw::augmentation, epoch, indices[i]);
    const float step = 1 + random.within(zoom);
    // Every other epoch rather than by chance, so that each image is seen both ways as soon as can be.
    bool mirrored = flip && Random(seed, Draw::augmentation, 0, indices[i]).coin() == (epoch % 2 == 0);
    // Each of these two reverses the image, so with a mirroring they make a turn.
    const bool upside_down = turn && random.coin();
    const bool transposed = plan.transposed.defined() && random.coin();
    if (plan.transposed.defined()) plan.transposed.data_ptr<bool>()[i] = transposed;
    mirrored ^= upside_down != transposed;
    const std::span<Box> own(reinterpret_cast<Box*>(boxes.data_ptr<float>()) + i * boxes.size(1),
                             boxes.size(1));
    const Box hull = cuts_objects ? Box() : hull_of(own);
    const float fitting = std::max({step, hull[2] - hull[0], hull[3] - hull[1]});
    AxisMap down{upside_down ? -fitting : fitting, random.within(shift)};
    AxisMap across{mirrored ? -fitting : fitting, random.within(shift)};
    const int x = transposed ? 1 : 0;
    if (!is_empty(hull)) {
      across.keep(hull[x], hull[x + 2]);
      down.keep(hull[1 - x], hull[3 - x]);
    }
    for (Box& box : own) box = carried(box, across, down, x);
    if (cuts_objects) {
      const auto [left, right] = across.moved(0, 1);
      const auto [top, bottom] = down.moved(0, 1);
      plan.inside.push_back({left, top, right, bottom});
    }
    down.fill(rows + i * shape.height, shape.height, own.empty());
    across.fill(columns + i * shape.width, shape.width, own.empty());

    constexpr float mid_grey = 127.5F;
    const float contrast = 1 + random.within(jitter);
    const float lift = mid_grey * (random.within(jitter) + 1 - contrast);
    for (int64_t channel = 0; channel < shape.channels; ++channel) {
      *offset++ += *scale * lift;
      *scale++ *= contrast;
    }
  }
}

std::string Augmentation::describe() const {
  std::vector<std::string> parts;
  if (flip) parts.emplace_back("flip");
  if (turn) parts.emplace_back("turn");
  for (const auto& [name, amount] : {std::pair{"shift", shift}, {"zoom", zoom}, {"jitter", jitter}}) {
    if (amount > 0) parts.push_back(fmt::format("{} {}", name, amount));
  }
  if (parts.empty()) return "none";
  return variants > 0 ? fmt::format("{}; in {} variants", listing(parts), variants) : listing(parts);
}

}  // namespace imgnet
