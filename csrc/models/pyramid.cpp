#include "models/pyramid.h"

#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>
#include <fmt/format.h>

#include "kernels/dense.h"

namespace imgnet {
namespace {

at::Tensor channels_last(const at::Tensor& maps) { return maps.permute({0, 2, 3, 1}); }
at::Tensor channels_first(const at::Tensor& pixels) { return pixels.permute({0, 3, 1, 2}); }

at::Tensor halved(const at::Tensor& maps) { return at::max_pool2d(maps, 2, 2, 0, 1, /*ceil_mode=*/true); }

at::Tensor plus_enlarged(const at::Tensor& maps, const at::Tensor& coarser) {
  return maps + at::upsample_nearest2d(coarser, {maps.size(2), maps.size(3)});
}

// Each cell's channels become 2 x 2 cells, up to the size of `like`.
at::Tensor subdivided(const at::Tensor& pixels, const at::Tensor& like) {
  return channels_first(pixels.unflatten(3, {2, 2, -1}).transpose(2, 3).flatten(3, 4).flatten(1, 2))
      .slice(2, 0, like.size(2))
      .slice(3, 0, like.size(3));
}

Outputs read_cells(const at::Tensor& maps, const Layer& layer) {
  const at::Tensor outputs =
      layer.project(channels_last(maps).flatten(0, 2)).to(at::kFloat).unflatten(0, {maps.size(0), -1});
  const auto middles = [&](int64_t count) { return (at::arange(count, outputs.options()) + 0.5) / count; };
  const at::Tensor centres = at::cartesian_prod({middles(maps.size(2)), middles(maps.size(3))}).flip(1);
  // A side may lie half a cell behind the centre, so that a box between the centres can be given.
  const at::Tensor reach = (4 * outputs.narrow(2, 0, 4).clamp_max(6).exp() - 1) * centres[0].repeat(2);
  return {.scores = outputs.slice(2, 4),
          .boxes = at::cat({centres - reach.narrow(2, 0, 2), centres + reach.narrow(2, 2, 2)}, 2),
          .centres = centres};
}

}  // namespace

Pyramid::Pyramid(std::array<int64_t, 3> inputs, int64_t width, int64_t classes, double dropout)
    : gains_(register_buffer("gains", at::empty({inputs[1]}, at::kFloat))),
      narrow_(register_module("narrow", Layer::convolution(inputs[1], width, 1))),
      subdivide_(register_module("subdivide", Layer::linear(width, 2 * width))),
      narrow_norm_(register_module("narrow_norm", std::make_shared<BatchNorm>(width))),
      from_fine_(add_unit("from_fine", inputs[0], width / 2, 1)),
      from_coarse_(add_unit("from_coarse", inputs[2], width, 1)),
      down16_(add_unit("down16", width, width, 3)),
      down32_(add_unit("down32", width, width, 3)),
      down64_(add_unit("down64", width, width, 3)),
      up64_(add_unit("up64", width, width, 3)),
      up32_(add_unit("up32", width, width, 3)),
      up16_(add_unit("up16", width, width, 3)),
      mix8_(add_unit("mix8", width / 2, width / 2, 3)),
      up8_(add_unit("up8", width / 2, width / 2, 3)),
      dropout_(dropout) {
  for (int level = 0; level < 3; ++level) {
    outputs_[level] = register_module(fmt::format("cells{}", 8 << level),
                                      Layer::linear(level == 0 ? width / 2 : width, 4 + classes));
  }
}

ConvUnit Pyramid::add_unit(const std::string& name, int64_t inputs, int64_t outputs, int64_t kernel) {
  return {register_module(name, Layer::filters(inputs, outputs, kernel)),
          register_module(name + "_norm", std::make_shared<BatchNorm>(outputs)),
          {.padding = kernel / 2},
          kernels::Activation::hardswish};
}

// Its layers are drawn as the model's own.
void Pyramid::initialize(const std::string& /*scheme*/, const at::Generator& /*generator*/) {
  gains_.fill_(1);
}

void Pyramid::expect_few_objects() const {
  constexpr double logit_of_an_object = -6;
  for (const auto& layer : outputs_) {
    layer->weight.detach().mul_(0.1);
    layer->bias.detach().zero_().slice(0, 4).fill_(logit_of_an_object);
  }
}

void Pyramid::adapt_to(const at::Tensor& middle_maps) const {
  if (gains_.ne(1).any().item<bool>()) return;
  const at::Tensor variances = channels_last(middle_maps).flatten(0, 2).var(0);
  gains_.copy_((variances + 0.01 * variances.median() + 1e-6).rsqrt());
}

// The gains and the dropout of whole channels are applied to the weights, which are far fewer than the maps.
at::Tensor Pyramid::narrowed(const at::Tensor& middle_maps) const {
  at::Tensor gains = gains_;
  if (is_training() && dropout_ > 0) {
    const at::Tensor kept =
        at::empty(gains.sizes(), at::kFloat).bernoulli_(1 - dropout_, at::detail::createCPUGenerator(seed_));
    gains = gains * kept.to(gains.device()) / (1 - dropout_);
  }
  const at::Tensor pixels =
      kernels::dense(channels_last(middle_maps), narrow_->weight.flatten(1) * gains, {.bias = narrow_->bias});
  return narrow_norm_->forward(channels_first(pixels), kernels::Activation::hardswish);
}

Outputs Pyramid::cells_of(const std::vector<at::Tensor>& maps) {
  const at::Tensor narrow = narrowed(maps[1]);
  const at::Tensor at16 = narrow + down16_(narrow);
  const at::Tensor at32 = down32_(halved(at16) + from_coarse_(maps[2]));
  const at::Tensor coarse = up32_(plus_enlarged(at32, up64_(down64_(halved(at32)))));
  const at::Tensor middle = narrow + up16_(plus_enlarged(at16, coarse));
  const at::Tensor parts = subdivided(
      kernels::dense(channels_last(middle), subdivide_->weight, {.bias = subdivide_->bias}), maps[0]);
  const at::Tensor at8 = from_fine_(maps[0]) + parts;
  const at::Tensor fine = at8 + up8_(mix8_(at8));

  const std::array levels{read_cells(fine, *outputs_[0]), read_cells(middle, *outputs_[1]),
                          read_cells(coarse, *outputs_[2])};
  const auto joined = [&](at::Tensor Outputs::* part) {
    return at::cat({levels[0].*part, levels[1].*part, levels[2].*part}, -2);
  };
  return {.scores = joined(&Outputs::scores),
          .boxes = joined(&Outputs::boxes),
          .centres = joined(&Outputs::centres)};
}

}  // namespace imgnet
