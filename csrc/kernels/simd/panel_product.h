#pragma once

#include "kernels/simd/epilogue.h"
#include "kernels/simd/int16.h"
#include "kernels/simd/lookahead.h"

namespace imgnet::simd::IMGNET_ISA {

inline constexpr int panel_rows = 6;
inline constexpr int panel_vectors = lanes == 16 ? 4 : 2;
inline constexpr int64_t panel_width = int64_t{panel_vectors} * lanes;

// A matrix whose columns are cut into panels. Row-major is the case where panel_stride is their width.
template <typename T>
struct Panels {
  T* data;
  int64_t row_stride, panel_stride;
};

// result = left x right, or result += left x right. The depth and its strides count lanes' worth of values.
template <typename T, typename Result>
struct PanelProduct {
  int64_t rows, columns, depth;
  const T* left;
  int64_t left_row_stride, left_depth_stride;
  Panels<const T> right;
  Panels<Result> result;
  bool accumulate = false;
  Epilogue epilogue = {};  // of a result in floats
  Lookahead* lookahead = nullptr;
  const float* row_scales = nullptr;  // applied before the epilogue
};

// Multiplies `tiles` groups of Rows rows by one panel.
template <int Rows, int Vectors, typename T, typename Result>
__attribute__((noinline)) void multiply_tiles(const PanelProduct<T, Result>& product, int64_t row,
                                              int64_t tiles, int64_t panel) {
  const int64_t depth = product.depth;
  const int64_t left_stride = product.left_row_stride;
  const int64_t left_step = product.left_depth_stride;
  const int64_t right_step = product.right.row_stride;
  const int64_t result_stride = product.result.row_stride;
  const bool accumulate = product.accumulate;
  const T* const first_right = product.right.data + panel * product.right.panel_stride;
  // The next panel may lie in main memory, so each tile fetches a part of it.
  const T* ahead = first_right + product.right.panel_stride;
  const int64_t ahead_rows = divide_up(depth, tiles);
  for (; tiles > 0; --tiles, row += Rows) {
    const int64_t offset = row * result_stride + panel * product.result.panel_stride;
    Result* const result = product.result.data + offset;
    IMGNET_UNROLL for (int r = 0; r < Rows; ++r) prefetch<3>(result + r * result_stride, Vectors * lanes);
    for (int64_t k = 0; k < ahead_rows; ++k, ahead += right_step)
      prefetch<2>(ahead, Vectors * lanes * per_lane<T>);

    if (product.lookahead != nullptr) product.lookahead->fetch_some();

    typename SumsOf<T>::Type sums[Vectors][Rows];
    IMGNET_UNROLL for (int v = 0; v < Vectors; ++v) set_to_zero(sums[v]);
    const T* left = product.left + row * left_stride;
    const T* right = first_right;
    const auto step = [&]() __attribute__((always_inline)) {
      Floats<> columns[Vectors];
      IMGNET_UNROLL for (int64_t v = 0; v < Vectors; ++v) columns[v] =
          load(reinterpret_cast<const float*>(right) + v * lanes);
      IMGNET_UNROLL for (int r = 0; r < Rows; ++r) {
        IMGNET_UNROLL for (int v = 0; v < Vectors; ++v) sums[v][r] =
            multiply_add(sums[v][r], left + r * left_stride, columns[v]);
      }
      left += left_step;
      right += right_step;
    };
    if constexpr (needs_scales<T>) {  // unrolled, its one spare register is not enough
      for (int64_t k = 0; k < depth; ++k) step();
    } else {
      _Pragma("GCC unroll 2") for (int64_t k = 0; k < depth; ++k) step();
    }

    IMGNET_UNROLL for (int64_t v = 0; v < Vectors; ++v) {
      Floats<> values[Rows];
      IMGNET_UNROLL for (int r = 0; r < Rows; ++r) values[r] = to_floats(sums[v][r]);
      if (product.row_scales != nullptr) {
        IMGNET_UNROLL for (int r = 0; r < Rows; ++r) values[r] *= product.row_scales[row + r];
      }
      if (accumulate) {
        IMGNET_UNROLL for (int r = 0; r < Rows; ++r) values[r] +=
            load(result + r * result_stride + v * lanes);
      }
      if constexpr (per_lane<Result> == 1) {
        apply_epilogue(product.epilogue, panel * panel_width + v * lanes, values, [&](int r) {
          return product.epilogue.residual + offset + r * result_stride + v * lanes;
        });
      }
      IMGNET_UNROLL for (int r = 0; r < Rows; ++r) store(result + r * result_stride + v * lanes, values[r]);
    }
  }
}

// A panel stays in the first cache while the left matrix streams past it.
template <typename T, typename Result = T>
void multiply_panels(const PanelProduct<T, Result>& product) {
  const int64_t tiles = product.rows / panel_rows;
  const int64_t rest = product.rows % panel_rows;
  for (int64_t panel = 0; panel * panel_width < product.columns; ++panel) {
    const int64_t vectors = smaller(panel_width, product.columns - panel * panel_width) / lanes;
    with_constant<panel_vectors>(vectors, [&]<int Vectors>() {
      if (tiles > 0) multiply_tiles<panel_rows, Vectors>(product, 0, tiles, panel);
      with_constant<panel_rows - 1>(
          rest, [&]<int Rows>() { multiply_tiles<Rows, Vectors>(product, tiles * panel_rows, 1, panel); });
    });
  }
}

}  // namespace imgnet::simd::IMGNET_ISA
