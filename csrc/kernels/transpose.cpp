#include "kernels/transpose.h"

#include "kernels/shares.h"

namespace imgnet::kernels {

at::Tensor swap_outer_axes(const simd::Table& table, const at::Tensor& values) {
  const at::Tensor source = values.contiguous();
  at::Tensor result = reusable_empty(source.transpose(0, -1).sizes());
  const int64_t rows = source.size(0);
  const int64_t columns = source.size(-1);
  const int64_t middle = source.numel() / (rows * columns);
  const auto* const from = source.const_data_ptr<float>();
  auto* const to = result.data_ptr<float>();
  constexpr int64_t band = 16;  // columns, which fill a cache line
  for_each_run(at::divup(columns, band), 1, [&](int64_t i, int64_t /*end*/) {
    for (int64_t between = 0; between < middle; ++between) {
      table.transpose(from + between * columns + i * band, middle * columns, rows,
                      std::min(band, columns - i * band), to + (i * band * middle + between) * rows,
                      middle * rows);
    }
  });
  return result;
}

}  // namespace imgnet::kernels
