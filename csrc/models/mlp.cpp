#include "models/mlp.h"

#include "base/errors.h"

namespace imgnet {
namespace {

constexpr double leaky_slope = 0.01;

constexpr int64_t patch_side(size_t layer) { return layer == 0 ? 4 : 2; }

// N x H x W x C to patches x N x (side x side x C).
at::Tensor cut_patches(const at::Tensor& grid, int64_t side) {
  return grid.reshape({grid.size(0), grid.size(1) / side, side, grid.size(2) / side, side * grid.size(3)})
      .permute({1, 3, 0, 2, 4})
      .reshape({-1, grid.size(0), side * side * grid.size(3)});
}

}  // namespace

Mlp::Mlp(ImageShape input, int64_t classes, const Options& options)
    : activation_(options.text("activation")), dropout_(options.number("dropout")) {
  const bool batch_norm = options.flag("batch_norm");
  ImageShape grid = input;
  for (const int64_t width : options["local"].get<std::vector<int64_t>>()) {
    const int64_t side = patch_side(local_.size());
    if (grid.height % side != 0 || grid.width % side != 0) {
      throw UsageError(
          "size {}x{} does not suit {} local layers: the first divides each side by 4, and each other by 2.",
          input.height, input.width, options["local"].size());
    }
    const int64_t inputs = side * side * grid.channels;
    if (local_.empty()) whitening_ = register_module("whitening", std::make_shared<Whitening>(inputs));
    grid = {width, grid.height / side, grid.width / side};
    local_.push_back(
        add_hidden(fmt::format("local{}", local_.size() + 1), inputs, grid.values(), batch_norm));
  }
  int64_t inputs = grid.values();
  for (const int64_t width : options["hidden"].get<std::vector<int64_t>>()) {
    dense_.push_back(add_hidden(fmt::format("fc{}", dense_.size() + 1), inputs, width, batch_norm));
    inputs = width;
  }
  add_head(fmt::format("fc{}", dense_.size() + 1), inputs, classes);
}

Mlp::Hidden Mlp::add_hidden(const std::string& name, int64_t inputs, int64_t outputs, bool batch_norm) {
  return {register_module(name, Layer::linear(inputs, outputs)),
          batch_norm ? register_module(name + "_norm", std::make_shared<BatchNorm>(outputs)) : nullptr};
}

void Mlp::adapt_to(const at::Tensor& images) {
  if (whitening_) whitening_->fit(cut_patches(images.permute({0, 2, 3, 1}), patch_side(0)).flatten(0, 1));
}

at::Tensor Mlp::features(const at::Tensor& images) {
  at::Tensor x = local_layers(images.permute({0, 2, 3, 1})).flatten(1);
  at::Generator generator;
  if (is_training() && dropout_ > 0) {
    generator = at::globalContext().defaultGenerator(x.device()).clone();
    generator.set_current_seed(seed_);
  }
  for (const Hidden& hidden : dense_) {
    x = dense_layer(hidden, x);
    if (generator.defined()) x = x * at::empty_like(x).bernoulli_(1 - dropout_, generator).div_(1 - dropout_);
  }
  return x;
}

at::Tensor Mlp::local_layers(at::Tensor grid) {
  for (size_t i = 0; i < local_.size(); ++i) {
    const int64_t side = patch_side(i);
    const at::Tensor patches = cut_patches(grid, side);
    // Whitening the weights gives the same product as whitening the patches, for less.
    const Layer& layer = *local_[i].layer;
    const at::Tensor weight = i == 0 ? at::linear(layer.weight, whitening_->matrix) : layer.weight;
    const at::Tensor sums = at::baddbmm(layer.bias.view({patches.size(0), 1, -1}), patches,
                                        weight.view({patches.size(0), -1, patches.size(2)}).transpose(1, 2));
    grid = activate(local_[i], sums.transpose(0, 1).flatten(1))
               .view({grid.size(0), grid.size(1) / side, grid.size(2) / side, -1});
  }
  return grid;
}

at::Tensor Mlp::dense_layer(const Hidden& hidden, const at::Tensor& rows) const {
  if (hidden.norm || !activation_.ends_with("relu")) return activate(hidden, hidden.layer->project(rows));
  return hidden.layer->project(rows, activation_ == "relu" ? kernels::relu : leaky_slope);
}

at::Tensor Mlp::activate(const Hidden& hidden, at::Tensor sums) const {
  if (hidden.norm) sums = hidden.norm->forward(sums);
  if (activation_ == "relu") return sums.relu_();
  if (activation_ == "leaky_relu") return at::leaky_relu_(sums, leaky_slope);
  if (activation_ == "gelu") return at::gelu(sums);
  return activation_ == "tanh" ? sums.tanh_() : sums.sigmoid_();
}

}  // namespace imgnet
