#include "tasks/regions.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "base/random.h"
#include "image/box.h"

namespace imgnet {
namespace {

Box near_to(const Box& box, Random& random) {
  const float zoom = 1 + random.within(0.12F);
  Box moved{};
  for (int axis = 0; axis < 2; ++axis) {
    const float size = box[axis + 2] - box[axis];
    const float centre = box[axis] + size * (0.5F + random.within(0.07F));
    const float reach = size * zoom * (0.5F + random.within(0.04F));
    moved[axis] = centre - reach;
    moved[axis + 2] = centre + reach;
  }
  return moved;
}

// Ever smaller squares are tried, until one shows little of the box.
Box away_from(const Box& box, Random& random) {
  float reach = 0.3F + random.within(0.15F);
  while (true) {
    const float x = 0.5F + random.within(0.5F - reach);
    const float y = 0.5F + random.within(0.5F - reach);
    const Box square{x - reach, y - reach, x + reach, y + reach};
    if (shared_area(square, box) <= 0.1F * shared_area(box, box)) return square;
    reach *= 0.93F;
  }
}

}  // namespace

at::Tensor draw_regions(const at::Tensor& boxes, const at::Tensor& indices, uint64_t seed, int64_t epoch) {
  constexpr float widest_angle = 0.26F;  // 15 degrees
  const int64_t count = boxes.size(0);
  at::Tensor regions = at::empty({count + (count + 3) / 4, 5}, at::kFloat);
  for (int64_t row = 0; row < regions.size(0); ++row) {
    const int64_t image = row % count;
    Box box{};
    std::copy_n(boxes.const_data_ptr<float>() + 4 * image, 4, box.begin());
    Random random(seed, Draw::regions, epoch, 2 * indices.const_data_ptr<int64_t>()[image] + row / count);
    const Box region = row < count && !is_empty(box) ? near_to(box, random) : away_from(box, random);
    *std::ranges::copy(region, regions.data_ptr<float>() + 5 * row).out = random.within(widest_angle);
  }
  return regions;
}

}  // namespace imgnet
