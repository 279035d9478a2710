#include "kernels/simd/table.h"

#include "kernels/simd/adam.h"
#include "kernels/simd/batch_norm.h"
#include "kernels/simd/conv_pool.h"
#include "kernels/simd/dense.h"
#include "kernels/simd/depthwise.h"
#include "kernels/simd/gather.h"
#include "kernels/simd/linear.h"
#include "kernels/simd/patch_conv.h"
#include "kernels/simd/sparse_product.h"
#include "kernels/simd/winograd.h"

#define IMGNET_QUOTE(name) #name
#define IMGNET_NAME(name) IMGNET_QUOTE(name)

namespace imgnet::simd::IMGNET_ISA {

const Table table{
    .name = IMGNET_NAME(IMGNET_ISA),
    .lanes = lanes,
    .pack_filters = pack_filters,
    .conv_pool_relu = conv_pool_relu,
    .add_sparse_product = add_sparse_product,
    .linear = linear,
    .multiply = multiply,
    .transpose = transpose,
    .adam_step = adam_step,
    .gather_image = gather_image,
    .panel_width = panel_width,
    .copy_patches = copy_patches,
    .add_patches = add_patches,
    .interleave_lines = interleave_lines,
    .depthwise = depthwise,
    .depthwise_backward = depthwise_backward,
    .winograd_value_size = sizeof(Operand),
    .winograd_pack = winograd::pack_filters,
    .winograd_unpack = winograd::unpack_gradient,
    .winograd_forward = winograd::forward,
    .winograd_backward = winograd::backward,
    .norm_sums = norm_sums,
    .norm_forward = norm_forward,
    .norm_backward = norm_backward,
    .dense = dense_kernels<Operand>(),
    .dense_int16 = dense_kernels<int16_t>(),
    .dense_int8 = dense_kernels<int8_t>(),
};

}  // namespace imgnet::simd::IMGNET_ISA
