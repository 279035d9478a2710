#include "kernels/patch_backward.h"

#include "kernels/dense.h"
#include "kernels/dense_layout.h"
#include "kernels/shares.h"

namespace imgnet::kernels {
namespace {

at::Tensor gradient_of_filters(const simd::Table& table, const simd::ConvBackward& conv,
                               const at::Tensor& weight, int64_t pixels) {
  const simd::ConvShape& shape = conv.shape;
  const int64_t depth = weight.numel() / shape.filters;
  const simd::DenseKernels& kernels = *dense_kernels_for(weight, shape.filters, depth);
  const int64_t block = depth > 1024 ? 128 : 256;
  const auto share = [&](int64_t begin, int64_t end, float* sum) {
    const auto [left, right, patches] =
        scratch_parts(std::array{packed_size(kernels, block, shape.filters),
                                 packed_size(kernels, block, depth), block * depth + table.lanes});
    for (int64_t first = begin; first < end; first += block) {
      const int64_t count = std::min(block, end - first);
      table.copy_patches(shape, conv.input, first, first + count, patches);
      kernels.multiply_transposed(
          {pack_columns(kernels,
                        {conv.output_gradient + first * shape.filters, count, shape.filters, shape.filters},
                        left),
           pack_columns(kernels, {patches, count, depth, depth}, right), count, sum, depth, first > begin});
    }
  };
  return sum_of_shares(pixels, weight.numel(), share)
      .view({shape.filters, shape.kernel, shape.kernel, shape.channels})
      .permute({0, 3, 1, 2});
}

void fill_gradient_of_input(const simd::Table& table, const simd::ConvBackward& conv,
                            const at::Tensor& weight, int64_t images) {
  const simd::ConvShape& shape = conv.shape;
  const int64_t depth = weight.numel() / shape.filters;
  const int64_t pixels = shape.output_height * shape.output_width;
  const int64_t image_size = shape.height * shape.width * shape.channels;
  const PackedDense back(*dense_kernels_for(weight, shape.filters, depth),
                         weight.permute({0, 2, 3, 1}).flatten(1).t());
  const at::Tensor scale = back.scale_with();
  const DenseSizes sizes(back.kernels(), shape.filters);
  for_each_run(images, 1, [&](int64_t image, int64_t /*end*/) {
    const auto [scratch, patches] = scratch_parts(std::array{sizes.scratch, sizes.block * depth});
    float* const target = conv.input_gradient + image * image_size;
    std::fill_n(target, image_size, 0.F);
    for (int64_t first = 0; first < pixels; first += sizes.block) {
      const int64_t count = std::min(sizes.block, pixels - first);
      back.multiply({conv.output_gradient + (image * pixels + first) * shape.filters, count, shape.filters,
                     shape.filters},
                    {scale.defined() ? scale.const_data_ptr<float>() : nullptr}, patches, scratch);
      table.add_patches(shape, patches, first, first + count, target);
    }
  });
}

}  // namespace

at::Tensor backward_by_patches(const simd::Table& table, simd::ConvBackward conv, const at::Tensor& weight,
                               int64_t images) {
  if (conv.input_gradient != nullptr) fill_gradient_of_input(table, conv, weight, images);
  return gradient_of_filters(table, conv, weight,
                             images * conv.shape.output_height * conv.shape.output_width);
}

}  // namespace imgnet::kernels
