#include "models/boxes.h"

#include <ATen/ATen.h>

namespace imgnet {
namespace {

at::Tensor starts(const at::Tensor& boxes) { return boxes.narrow(-1, 0, 2); }
at::Tensor ends(const at::Tensor& boxes) { return boxes.narrow(-1, 2, 2); }

at::Tensor area_between(const at::Tensor& start, const at::Tensor& end) {
  return (end - start).clamp_min(0).prod(-1);
}

}  // namespace

at::Tensor iou(const at::Tensor& a, const at::Tensor& b) {
  const at::Tensor shared = area_between(at::maximum(starts(a), starts(b)), at::minimum(ends(a), ends(b)));
  return shared /
         (area_between(starts(a), ends(a)) + area_between(starts(b), ends(b)) - shared).clamp_min(1e-12);
}

at::Tensor crop(const at::Tensor& images, const at::Tensor& regions, int64_t side) {
  constexpr double margin = 1.1;
  // grid_sampler's coordinates run from -1 to 1, so a box's size is how far its view reaches each way.
  const at::Tensor size = (ends(regions) - starts(regions)).clamp_min(0.01);
  const at::Tensor reach =
      margin * at::maximum(size, size.select(1, 0).mul(size.select(1, 1)).sqrt().unsqueeze(1));
  const at::Tensor centre = starts(regions) + ends(regions) - 1;
  const at::Tensor steps = (at::arange(side, regions.options()) * 2 + 1) / side - 1;
  const at::Tensor angle = regions.size(1) > 4 ? regions.select(1, 4) : at::zeros_like(regions.select(1, 0));
  const auto along = [&](const at::Tensor& x, const at::Tensor& y) {
    return steps.view({1, -1, 1}) * (at::stack({x, y}, 1) * reach).unsqueeze(1);
  };
  const at::Tensor across = along(angle.cos(), angle.sin()) + centre.unsqueeze(1);
  const at::Tensor grid = across.unsqueeze(1) + along(-angle.sin(), angle.cos()).unsqueeze(2);
  constexpr int64_t bilinear = 0;
  constexpr int64_t zeros = 0;
  return at::grid_sampler_2d(images.narrow(0, 0, regions.size(0)), grid, bilinear, zeros,
                             /*align_corners=*/false);
}

}  // namespace imgnet
