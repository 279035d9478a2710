#include "kernels/attention.h"

#include <ATen/ATen.h>
#include <torch/csrc/autograd/custom_function.h>

#include <cmath>

#include "kernels/dense.h"
#include "kernels/dense_layout.h"
#include "kernels/dispatch.h"
#include "kernels/shares.h"

namespace imgnet::kernels {
namespace {

// One head of one image at a time, and a block of its queries at a time. The scores never leave the cache,
// and are computed again on the way back.
class HeadAttention {
 public:
  HeadAttention(const at::Tensor& qkv, int64_t heads)
      : tokens_(qkv.size(1)),
        width_(qkv.size(2) / 3),
        depth_(width_ / heads),
        kernels_(*dense_kernels_for(qkv, depth_, depth_)),
        keys_(kernels_, depth_),
        values_(kernels_, tokens_),
        padded_(values_.depth),
        block_(tokens_ <= 2 * values_.block ? values_.block : values_.block / 12 * 6),
        by_rows_(packed_size(kernels_, depth_, tokens_)),
        by_columns_(packed_size(kernels_, tokens_, depth_)),
        scratch_(std::max(keys_.scratch, values_.scratch)),
        factor_(1 / std::sqrt(static_cast<float>(depth_))),
        mask_(padded_, -1e30F) {
    std::fill_n(mask_.begin(), tokens_, 0);
  }

  // Calls work(where its queries begin, where its outputs do) for each head of that many images.
  template <typename Work>
  void for_each_head(int64_t images, const Work& work) const {
    const int64_t heads = width_ / depth_;
    for_each_run(images * heads, 1, [&](int64_t i, int64_t /*end*/) {
      const int64_t image = i / heads * tokens_ * width_;
      work(3 * image + i % heads * depth_, image + i % heads * depth_);
    });
  }

  void forward(const float* queries, float* output) const {
    const auto [key_room, value_room, scores, scratch] =
        scratch_parts(std::array{by_rows_, by_columns_, block_ * padded_, scratch_});
    const simd::PackedColumns keys = pack_tokens(queries + width_, factor_, key_room, scratch);
    const simd::PackedColumns values =
        pack_columns(kernels_, rows_of(queries + 2 * width_, 0, tokens_), value_room);
    for (int64_t first = 0; first < tokens_; first += block_) {
      const int64_t count = std::min(block_, tokens_ - first);
      kernels_.multiply({rows_of(queries, first, count),
                         keys.panels,
                         padded_,
                         {keys.scales, mask_.data()},
                         scores,
                         padded_},
                        scratch);
      const simd::DenseRows weights{scores, count, padded_, padded_, RowPrologue::softmax};
      kernels_.multiply({weights, values.panels, depth_, {values.scales}, output + first * width_, width_},
                        scratch);
    }
  }

  // `result` is laid out as `queries` is.
  void backward(const float* queries, const float* gradient, float* result) const {
    const auto [key_room, value_room, column_room, scores, slopes, left, right, scratch] = scratch_parts(
        std::array{by_rows_, by_rows_, by_columns_, block_ * padded_, block_ * padded_,
                   packed_size(kernels_, block_, tokens_), packed_size(kernels_, block_, depth_), scratch_});
    const simd::PackedColumns keys = pack_tokens(queries + width_, factor_, key_room, scratch);
    const simd::PackedColumns values = pack_tokens(queries + 2 * width_, 1, value_room, scratch);
    const simd::PackedColumns key_columns =
        pack_columns(kernels_, rows_of(queries + width_, 0, tokens_), column_room);
    for (int64_t first = 0; first < tokens_; first += block_) {
      const int64_t count = std::min(block_, tokens_ - first);
      const simd::DenseRows asking = rows_of(queries, first, count);
      const simd::DenseRows arriving{gradient + first * width_, count, depth_, width_};
      kernels_.multiply({asking, keys.panels, padded_, {keys.scales, mask_.data()}, scores, padded_},
                        scratch);
      kernels_.multiply({arriving, values.panels, padded_, {values.scales}, slopes, padded_}, scratch);
      for (int64_t row = 0; row < count; ++row)
        kernels_.softmax_backward(scores + row * padded_, slopes + row * padded_, padded_, factor_);
      kernels_.multiply({{slopes, count, padded_, padded_},
                         key_columns.panels,
                         depth_,
                         {key_columns.scales},
                         result + first * 3 * width_,
                         3 * width_},
                        scratch);
      for (const auto& [shares, rows, part] : {std::tuple{slopes, asking, 1}, {scores, arriving, 2}}) {
        simd::PackedColumns by_token = pack_columns(kernels_, {shares, count, padded_, padded_}, left);
        by_token.columns = tokens_;
        kernels_.multiply_transposed({by_token, pack_columns(kernels_, rows, right), count,
                                      result + part * width_, 3 * width_, first > 0});
      }
    }
  }

 private:
  simd::DenseRows rows_of(const float* part, int64_t first, int64_t count) const {
    return {part + first * 3 * width_, count, depth_, 3 * width_};
  }

  // With a column for each token.
  simd::PackedColumns pack_tokens(const float* part, float factor, float* room, float* scratch) const {
    const int64_t panels = at::divup(tokens_, kernels_.panel_width);
    float* const scales = room + panels * keys_.panel;
    pack_dense(kernels_, rows_of(part, 0, tokens_), 0, panels, room, scales, scratch);
    for (int64_t i = 0; i < padded_; ++i) scales[i] *= factor;
    return {room, scales, tokens_};
  }

  int64_t tokens_, width_, depth_;
  const simd::DenseKernels& kernels_;
  DenseSizes keys_, values_;
  int64_t padded_, block_;
  int64_t by_rows_, by_columns_, scratch_;  // sizes
  float factor_;
  std::vector<float> mask_;
};

struct AttentionFunction : torch::autograd::Function<AttentionFunction> {
  using Context = torch::autograd::AutogradContext;
  using Tensors = torch::autograd::variable_list;

  static at::Tensor forward(Context* context, const at::Tensor& qkv, int64_t heads) {
    context->save_for_backward({qkv});
    context->saved_data["heads"] = heads;
    context->saved_data["precision"] = static_cast<int64_t>(ScopedProducts::allowed());
    at::Tensor output = reusable_empty({qkv.size(0), qkv.size(1), qkv.size(2) / 3});
    const HeadAttention head(qkv, heads);
    head.for_each_head(qkv.size(0), [&](int64_t queries, int64_t outputs) {
      head.forward(qkv.const_data_ptr<float>() + queries, output.data_ptr<float>() + outputs);
    });
    return output;
  }

  static Tensors backward(Context* context, const Tensors& gradients) {
    const ScopedProducts as_before(static_cast<Precision>(context->saved_data["precision"].toInt()));
    const at::Tensor qkv = context->get_saved_variables().front();
    const at::Tensor gradient = gradients[0].contiguous();
    const at::Tensor result = reusable_empty(qkv.sizes());
    const HeadAttention head(qkv, context->saved_data["heads"].toInt());
    head.for_each_head(qkv.size(0), [&](int64_t queries, int64_t outputs) {
      head.backward(qkv.const_data_ptr<float>() + queries, gradient.const_data_ptr<float>() + outputs,
                    result.data_ptr<float>() + queries);
    });
    return {result, {}};
  }
};

}  // namespace

at::Tensor attention(const at::Tensor& qkv, int64_t heads) {
  const ScopedProducts wide_enough(ScopedProducts::allowed_but_int8());
  const int64_t depth = qkv.size(2) / 3 / heads;
  if (dense_kernels_for(qkv, depth, depth) != nullptr)
    return AttentionFunction::apply(qkv.contiguous(), heads);
  const auto parts = qkv.unflatten(2, {3, heads, -1}).unbind(2);
  return at::scaled_dot_product_attention(parts[0].transpose(1, 2), parts[1].transpose(1, 2),
                                          parts[2].transpose(1, 2))
      .transpose(1, 2)
      .flatten(2);
}

}  // namespace imgnet::kernels
