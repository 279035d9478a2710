#include "models/dinov2.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/Parallel.h>
#include <fmt/format.h>

#include "kernels/attention.h"
#include "models/dense_unit.h"

namespace imgnet {
namespace {

constexpr int64_t token_width = 384;
constexpr int64_t attention_heads = 6;
constexpr int64_t transformer_blocks = 12;
constexpr int64_t blocks_a_stage = 2;
constexpr int64_t trained_grid = 37;  // patches along a side, in pretraining

// Images x patches x their values, with each pixel's channels together.
at::Tensor cut_into_patches(const at::Tensor& images) {
  constexpr int64_t side = DinoV2::patch_side;
  const auto missing = [&](int64_t axis) { return (side - images.size(axis) % side) % side; };
  const at::Tensor padded =
      missing(2) + missing(3) > 0 ? at::constant_pad_nd(images, {0, missing(3), 0, missing(2)}) : images;
  return padded.permute({0, 2, 3, 1})
      .reshape({images.size(0), padded.size(2) / side, side, padded.size(3) / side, -1})
      .transpose(2, 3)
      .flatten(3)
      .flatten(1, 2);
}

}  // namespace

DinoV2::DinoV2(ImageShape input, int64_t classes)
    : class_token_(register_parameter("cls_token", at::empty({1, 1, token_width}, at::kFloat))),
      positions_(register_parameter(
          "pos_embed", at::empty({1, 1 + trained_grid * trained_grid, token_width}, at::kFloat))) {
  for (int64_t block = 0; block < transformer_blocks; ++block) {
    if (block % blocks_a_stage == 0) begin_stage({token_width, patch_side, token_width});
    if (block == 0) {
      const DenseUnit embed(
          add_part("patch_embed.proj", Layer::convolution(input.channels, token_width, patch_side)));
      add_block([this, embed](const at::Tensor& images) {
        return at::cat({class_token_.expand({images.size(0), 1, -1}),
                        embed(cut_into_patches(images), {}).to(class_token_.scalar_type())},
                       1) +
               positions(at::divup(images.size(2), patch_side), at::divup(images.size(3), patch_side));
      });
    }
    add_transformer_block(fmt::format("blocks.{}.", block));
  }
  norm_ = add_part("norm", std::make_shared<LayerNorm>(token_width));
  if (classes == 0) return;
  set_pool([this](const at::Tensor& tokens) { return norm_->forward(tokens.select(1, 0)); });
  add_head("head", token_width, classes);
}

void DinoV2::add_transformer_block(const std::string& name) {
  using kernels::RowPrologue;
  const auto linear = [&](const char* part, int64_t inputs, int64_t outputs) {
    return DenseUnit(add_part(name + part, Layer::linear(inputs, outputs)));
  };
  const auto norm1 = add_part(name + "norm1", std::make_shared<LayerNorm>(token_width));
  const DenseUnit qkv = linear("attn.qkv", token_width, 3 * token_width);
  const DenseUnit project = linear("attn.proj", token_width, token_width);
  const auto scale1 = add_part(name + "ls1", std::make_shared<LayerScale>(token_width));
  const auto norm2 = add_part(name + "norm2", std::make_shared<LayerNorm>(token_width));
  const DenseUnit widen = linear("mlp.fc1", token_width, 4 * token_width);
  const DenseUnit narrow = linear("mlp.fc2", 4 * token_width, token_width);
  const auto scale2 = add_part(name + "ls2", std::make_shared<LayerScale>(token_width));
  add_block([=](const at::Tensor& x) {
    const at::Tensor mixed =
        kernels::attention(qkv(x, {RowPrologue::layer_norm, norm1->weight, norm1->bias}), attention_heads);
    return project(mixed, {.scale = scale1->gamma, .residual = x});
  });
  add_block([=](const at::Tensor& x) {
    return narrow(widen(x, {RowPrologue::layer_norm, norm2->weight, norm2->bias}),
                  {.prologue = RowPrologue::gelu, .scale = scale2->gamma, .residual = x});
  });
}

at::Tensor DinoV2::positions(int64_t rows, int64_t columns) const {
  const auto resample = [&] {
    const at::Tensor grid =
        positions_.slice(1, 1).view({1, trained_grid, trained_grid, -1}).permute({0, 3, 1, 2});
    const at::Tensor resized = at::_upsample_bicubic2d_aa(grid, {rows, columns}, /*align_corners=*/false);
    return at::cat({positions_.slice(1, 0, 1), resized.flatten(2).transpose(1, 2)}, 1);
  };
  // A recorded GPU step must not rely on a tensor that another size may replace.
  if (!positions_.is_cpu() || (at::GradMode::is_enabled() && positions_.requires_grad())) return resample();
  return *resampled_.get({rows, columns, positions_._version(), positions_.const_data_ptr()}, resample);
}

Backbone::Tap DinoV2::tap(const at::Tensor& tokens, const at::Tensor& images) const {
  const at::Tensor normed = norm_->forward(tokens);
  return {normed.slice(1, 1).unflatten(1, {at::divup(images.size(2), patch_side), -1}).permute({0, 3, 1, 2}),
          normed.select(1, 0)};
}

// A linear head reads the class token alone, which is in no map.
std::pair<at::Tensor, at::Tensor> DinoV2::trace(const at::Tensor& images) {
  // NOLINTNEXTLINE(bugprone-parent-virtual-call)
  return head() != nullptr ? Model::trace(images) : Backbone::trace(images);
}

void DinoV2::initialize(const std::string& scheme, uint64_t seed) {
  Backbone::initialize(scheme, seed);
  const at::NoGradGuard no_grad;
  class_token_.zero_();
  positions_.normal_(0, 0.02, at::detail::createCPUGenerator(seed));
}

void DinoV2::freeze(int64_t stages) {
  Backbone::freeze(stages);
  for (const at::Tensor& embedding : {class_token_, positions_}) embedding.set_requires_grad(stages == 0);
}

}  // namespace imgnet
