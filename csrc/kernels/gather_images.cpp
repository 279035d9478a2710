#include "kernels/gather_images.h"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include "kernels/buffers.h"
#include "kernels/dispatch.h"

namespace imgnet::kernels {
namespace {

at::Tensor gather_with_aten(const at::Tensor& pixels, const GatherPlan& plan) {
  const int64_t count = plan.indices.numel();
  const auto place = [&](const at::Tensor& tensor, at::IntArrayRef shape) {
    return tensor.to(pixels.device(), tensor.scalar_type(), /*non_blocking=*/true).view(shape);
  };
  const auto moved = [&] {
    at::Tensor rows = place(plan.rows, {count, pixels.size(1), 1});
    at::Tensor columns = place(plan.columns, {count, 1, pixels.size(2)});
    if (plan.transposed.defined()) {
      const at::Tensor swap = place(plan.transposed, {count, 1, 1});
      std::tie(rows, columns) = std::pair(at::where(swap, columns, rows), at::where(swap, rows, columns));
    }
    return pixels.index({place(plan.indices, {count, 1, 1}), rows, columns});
  };
  const at::Tensor picked =
      plan.rows.defined() ? moved() : pixels.index_select(0, place(plan.indices, {count}));
  const std::array<int64_t, 4> by_channel{count, 1, 1, pixels.size(3)};
  return at::addcmul(place(plan.offset, by_channel), picked.to(at::kFloat), place(plan.scale, by_channel))
      .permute({0, 3, 1, 2});
}

at::Tensor cleared_outside(at::Tensor images, const std::vector<Box>& inside) {
  for (int64_t i = 0; i < std::ssize(inside); ++i) {
    for (int axis = 0; axis < 2; ++axis) {
      const auto pixel = [&](int side) {
        return std::lround(inside[i][side] * static_cast<float>(images.size(3 - axis)));
      };
      images[i].slice(2 - axis, 0, pixel(axis)).zero_();
      images[i].slice(2 - axis, pixel(axis + 2)).zero_();
    }
  }
  return images;
}

}  // namespace

at::Tensor gather_images(const at::Tensor& pixels, const GatherPlan& plan) {
  const simd::Table* const table = table_for(pixels);
  if (table == nullptr) return cleared_outside(gather_with_aten(pixels, plan), plan.inside);

  const int64_t height = pixels.size(1);
  const int64_t width = pixels.size(2);
  const int64_t channels = pixels.size(3);
  const int64_t size = height * width * channels;
  at::Tensor batch = reusable_empty({plan.indices.numel(), channels, height, width}, at::kFloat,
                                    at::MemoryFormat::ChannelsLast);
  const auto* const source = pixels.const_data_ptr<uint8_t>();
  const auto* const indices = plan.indices.const_data_ptr<int64_t>();
  const bool moved = plan.rows.defined();
  const auto* const rows = moved ? plan.rows.const_data_ptr<int32_t>() : nullptr;
  const auto* const columns = moved ? plan.columns.const_data_ptr<int32_t>() : nullptr;
  const auto* const scale = plan.scale.const_data_ptr<float>();
  const auto* const offset = plan.offset.const_data_ptr<float>();
  const bool* const transposed = plan.transposed.defined() ? plan.transposed.const_data_ptr<bool>() : nullptr;
  auto* const target = batch.data_ptr<float>();
  at::parallel_for(0, plan.indices.numel(), 1, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      table->gather_image({height, width, channels, source + indices[i] * size,
                           moved ? rows + i * height : nullptr, moved ? columns + i * width : nullptr,
                           scale + i * channels, offset + i * channels, target + i * size,
                           transposed != nullptr && transposed[i]});
    }
  });
  return cleared_outside(batch, plan.inside);
}

}  // namespace imgnet::kernels
