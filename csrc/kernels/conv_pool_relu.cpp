#include "kernels/conv_pool_relu.h"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <torch/csrc/autograd/custom_function.h>

#include <algorithm>
#include <array>

#include "kernels/buffers.h"
#include "kernels/conv_spec.h"
#include "kernels/dispatch.h"
#include "kernels/sparse_rows.h"

namespace imgnet::kernels {
namespace {

constexpr auto channels_last = at::MemoryFormat::ChannelsLast;

// What the backward pass knows of each pool window and filter.
struct Outputs {
  const float* gradients;
  int64_t gradient_stride;
  const int32_t* winners;
  int64_t winner_stride;

  float gradient(int64_t window, int64_t filter) const {
    return gradients[window * gradient_stride + filter];
  }
  int32_t winner(int64_t window, int64_t filter) const { return winners[window * winner_stride + filter]; }

  void add_live_gradients(int64_t window, int64_t begin, int64_t end, float* sums) const {
#pragma omp simd
    for (int64_t filter = begin; filter < end; ++filter) {
      // A mask made of the sign bit, since compilers turn the comparison into a branch.
      const int32_t bits = std::bit_cast<int32_t>(gradient(window, filter)) & ~(winner(window, filter) >> 31);
      sums[filter - begin] += std::bit_cast<float>(bits);
    }
  }
};

// Behind the pool and the ReLU at most one gradient in four is not zero, so the backward pass visits only
// the winners. One thread computes each result, in a fixed order, whatever the thread count.
class ConvPool {
 public:
  ConvPool(const simd::Table& table, const at::Tensor& input, const at::Tensor& weight, int64_t stride,
           int64_t height, int64_t width)
      : table_(table),
        input_(input),
        weight_(weight),
        shape_{input.size(2),  input.size(3), input.size(1),
               weight.size(2), stride,        weight.size(0),
               height,         width,         (weight.size(0) + table.lanes - 1) / table.lanes * table.lanes},
        images_(input.size(0)),
        windows_(height * width),
        row_(shape_.width * shape_.channels),
        image_size_(shape_.height * row_),
        run_(shape_.kernel * shape_.channels),
        taps_(shape_.kernel * run_) {}

  at::Tensor empty_winners() const {
    return reusable_empty({images_ * windows_, shape_.padded_filters}, at::kInt);
  }

  at::Tensor pack() const {
    at::Tensor packed = reusable_empty({shape_.padded_filters, taps_});
    auto* const packed_filters = packed.data_ptr<float>();
    const auto* const weights = weight_.const_data_ptr<float>();
    at::parallel_for(0, taps_, 256, [&](int64_t begin, int64_t end) {
      table_.pack_filters(shape_, weights, packed_filters, begin, end);
    });
    return packed;
  }

  at::Tensor forward(const at::Tensor& packed, const at::Tensor& bias, int32_t* winners) const {
    std::vector<float> padded_bias(shape_.padded_filters);
    std::copy_n(bias.const_data_ptr<float>(), shape_.filters, padded_bias.begin());

    at::Tensor output = reusable_empty({images_, shape_.filters, shape_.pooled_height, shape_.pooled_width},
                                       at::kFloat, channels_last);
    const simd::ConvPoolBuffers buffers{input_.const_data_ptr<float>(), packed.const_data_ptr<float>(),
                                        padded_bias.data(), output.data_ptr<float>(), winners};
    at::parallel_for(0, images_ * windows_, 1,
                     [&](int64_t begin, int64_t end) { table_.conv_pool_relu(shape_, buffers, begin, end); });
    return output;
  }

  // Each filter sums the input patches at which it won.
  std::pair<at::Tensor, at::Tensor> parameter_gradients(const float* gradient, const int32_t* winners) const {
    const at::Tensor weight_gradient = reusable_empty(weight_.sizes(), at::kFloat, channels_last);
    const at::Tensor bias_gradient = at::empty({shape_.filters}, at::kFloat);
    auto* const filters = weight_gradient.data_ptr<float>();
    auto* const biases = bias_gradient.data_ptr<float>();
    const int64_t block = images_with(128);  // enough for long sums, and few enough to stay in cache
    const std::vector<int32_t> origins = window_origins(block);
    const auto corners = corner_offsets();
    at::parallel_for(0, shape_.filters, 1, [&](int64_t begin, int64_t end) {
      std::fill(filters + begin * taps_, filters + end * taps_, 0.F);
      std::vector<float> sums(end - begin);  // apart from other threads' cache lines
      SparseRows& rows = SparseRows::of_this_thread();
      for (int64_t image = 0; image < images_; image += block) {
        const Outputs outputs{gradient + image * windows_ * shape_.filters, shape_.filters,
                              winners + image * windows_ * shape_.padded_filters, shape_.padded_filters};
        const int64_t count = std::min(block, images_ - image) * windows_;
        for (int64_t window = 0; window < count; ++window)
          outputs.add_live_gradients(window, begin, end, sums.data());
        const auto won = [=](int64_t window, int64_t filter) { return outputs.winner(window, filter) >= 0; };
        rows.add_columns(
            begin, end, taps_, count, won,
            [=, origin = origins.data(), corner = corners.data()](int64_t window, int64_t filter) {
              return simd::Term{origin[window] + corner[outputs.winner(window, filter)],
                                outputs.gradient(window, filter)};
            });
        rows.flush(table_, {shape_.kernel, run_, row_, run_},
                   input_.const_data_ptr<float>() + image * image_size_, filters);
      }
      std::ranges::copy(sums, biases + begin);
    });
    return {weight_gradient, bias_gradient};
  }

  // Each input patch sums the filters that won at it.
  at::Tensor input_gradient(const float* gradient, const int32_t* winners) const {
    at::Tensor result = reusable_empty(input_.sizes(), at::kFloat, channels_last);
    auto* const pixels = result.data_ptr<float>();
    const int64_t block = images_with(8);  // few, so that their gradients stay in the first cache
    const std::vector<int32_t> origins = window_origins(block);
    const auto corners = corner_offsets();
    at::parallel_for(0, images_, 1, [&](int64_t begin, int64_t end) {
      SparseRows& rows = SparseRows::of_this_thread();
      for (int64_t image = begin; image < end; image += block) {
        const int64_t count = std::min(block, end - image);
        std::fill_n(pixels + image * image_size_, count * image_size_, 0.F);
        for (int64_t window = 0; window < count * windows_; ++window) {
          const int32_t* const winner = winners + (image * windows_ + window) * shape_.padded_filters;
          const float* const value = gradient + (image * windows_ + window) * shape_.filters;
          for (int32_t corner = 0; corner < 4; ++corner) {
            const auto won = [=](int64_t filter) { return winner[filter] == corner; };
            rows.add(origins[window] + corners[corner], shape_.filters, won, [&](int64_t filter) {
              return simd::Term{static_cast<int32_t>(filter * taps_), value[filter]};
            });
          }
        }
        rows.flush(table_, {shape_.kernel, run_, run_, row_}, weight_.const_data_ptr<float>(),
                   pixels + image * image_size_);
      }
    });
    return result;
  }

 private:
  int64_t images_with(int64_t windows) const { return std::clamp<int64_t>(windows / windows_, 1, images_); }

  std::array<int32_t, 4> corner_offsets() const {
    const auto right = static_cast<int32_t>(shape_.stride * shape_.channels);
    const auto down = static_cast<int32_t>(shape_.stride * row_);
    return {0, right, down, down + right};
  }

  std::vector<int32_t> window_origins(int64_t images) const {
    const auto corners = corner_offsets();
    std::vector<int32_t> origins;
    for (int64_t image = 0; image < images; ++image) {
      for (int64_t y = 0; y < shape_.pooled_height; ++y) {
        for (int64_t x = 0; x < shape_.pooled_width; ++x) {
          origins.push_back(
              static_cast<int32_t>(image * image_size_ + 2 * (y * corners[2] + x * corners[1])));
        }
      }
    }
    return origins;
  }

  const simd::Table& table_;
  at::Tensor input_, weight_;
  simd::ConvPoolShape shape_;
  int64_t images_, windows_, row_, image_size_, run_, taps_;
};

struct ConvPoolFunction : torch::autograd::Function<ConvPoolFunction> {
  using Context = torch::autograd::AutogradContext;
  using Tensors = torch::autograd::variable_list;

  static at::Tensor forward(Context* context, const at::Tensor& input, const at::Tensor& weight,
                            const at::Tensor& bias, const simd::Table* table, int64_t stride, int64_t height,
                            int64_t width) {
    const ConvPool operation(*table, input, weight, stride, height, width);
    const at::Tensor winners = operation.empty_winners();
    context->save_for_backward({input, weight, winners});
    context->saved_data["stride"] = stride;
    context->saved_data["table"] = table->name;
    return operation.forward(operation.pack(), bias, winners.data_ptr<int32_t>());
  }

  static Tensors backward(Context* context, const Tensors& gradients) {
    const Tensors saved = context->get_saved_variables();
    const at::Tensor gradient = gradients[0].contiguous(channels_last);
    const ConvPool operation(*table_named(context->saved_data["table"].toStringRef()), saved[0], saved[1],
                             context->saved_data["stride"].toInt(), gradient.size(2), gradient.size(3));
    const auto* const values = gradient.const_data_ptr<float>();
    const auto* const winners = saved[2].const_data_ptr<int32_t>();
    Tensors results(7);
    if (context->needs_input_grad(0)) results[0] = operation.input_gradient(values, winners);
    std::tie(results[1], results[2]) = operation.parameter_gradients(values, winners);
    return results;
  }
};

}  // namespace

at::Tensor conv_pool_relu(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias,
                          int64_t stride, int64_t height, int64_t width, FilterMemo* memo) {
  TORCH_CHECK(input.dim() == 4 && weight.dim() == 4 && input.size(1) == weight.size(1) &&
                  weight.size(2) == weight.size(3) && bias.numel() == weight.size(0),
              "images of shape ", input.sizes(), " do not suit filters of shape ", weight.sizes());
  const int64_t rows = conv_pool_inputs(height, weight.size(2), stride);
  const int64_t columns = conv_pool_inputs(width, weight.size(2), stride);
  TORCH_CHECK(std::min({stride, height, width}) > 0 && rows <= input.size(2) && columns <= input.size(3),
              "images of shape ", input.sizes(), " do not give ", height, " x ", width, " outputs");

  const simd::Table* const table = fp32_table_for(input);
  if (table == nullptr || !weight.is_cpu()) {
    const at::Tensor read = input.slice(2, 0, rows).slice(3, 0, columns);
    return at::relu(at::max_pool2d(kernels::conv2d(read, weight, bias, stride), 2));
  }
  const at::Tensor images = input.contiguous(channels_last);
  const at::Tensor filters = weight.contiguous(channels_last);
  if (!at::GradMode::is_enabled()) {
    const ConvPool operation(*table, images, filters, stride, height, width);
    const auto pack = [&] { return operation.pack(); };
    return operation.forward(memo != nullptr ? *memo->get({table, weight._version()}, pack) : pack(),
                             bias.contiguous(), nullptr);
  }
  return ConvPoolFunction::apply(images, filters, bias.contiguous(), table, stride, height, width);
}

}  // namespace imgnet::kernels
