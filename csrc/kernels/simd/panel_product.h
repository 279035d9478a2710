#pragma once

#include "kernels/simd/epilogue.h"
#include "kernels/simd/int8.h"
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

// Each row of the left factor stands for factor * its values + offset. Null pointers are left out.
struct RowScales {
  const float *factors = nullptr, *offsets = nullptr;
};

// result = left x right, or result += left x right. The depth and its strides count lanes' worth of values.
template <typename T, typename Result>
struct PanelProduct {
  int64_t rows, columns, depth;
  const T* left;
  int64_t left_row_stride, left_depth_stride;
  Panels<const T> right;
  Panels<Result> result;
  bool accumulate = false;  // this and the epilogue are for a result in floats
  Epilogue epilogue = {};
  Lookahead* lookahead = nullptr;
  RowScales row_scales = {};
};

// The products of Rows rows and Vectors vectors of columns, which live in registers.
template <int Rows, int Vectors, typename T>
struct ProductTile {
  IMGNET_INLINE ProductTile(const T* left, int64_t left_stride, int64_t left_step, const T* right,
                            int64_t right_step, int64_t depth) {
    typename SumsOf<T>::Type own[Vectors][Rows];  // the compiler would store the members at every step
    IMGNET_UNROLL for (int v = 0; v < Vectors; ++v) set_to_zero(own[v]);
    const auto step = [&]() __attribute__((always_inline)) {
      Floats<> columns[Vectors];
      IMGNET_UNROLL for (int64_t v = 0; v < Vectors; ++v) columns[v] =
          load(reinterpret_cast<const float*>(right) + v * lanes);
      IMGNET_UNROLL for (int r = 0; r < Rows; ++r) {
        IMGNET_UNROLL for (int v = 0; v < Vectors; ++v) own[v][r] =
            multiply_add(own[v][r], left + r * left_stride, columns[v]);
      }
      left += left_step;
      right += right_step;
    };
    if constexpr (needs_scales<T> && lanes < 16) {  // unrolled, its one spare register is not enough
      for (int64_t k = 0; k < depth; ++k) step();
    } else {
      _Pragma("GCC unroll 2") for (int64_t k = 0; k < depth; ++k) step();
    }
    IMGNET_UNROLL for (int v = 0; v < Vectors; ++v) {
      IMGNET_UNROLL for (int r = 0; r < Rows; ++r) sums[v][r] = own[v][r];
    }
    column_sums = reinterpret_cast<const float*>(right);
  }

  // One vector of columns, for the rows from `row` on.
  IMGNET_INLINE void read(int64_t v, const RowScales& scales, int64_t row, Floats<> (&values)[Rows]) const {
    IMGNET_UNROLL for (int r = 0; r < Rows; ++r) values[r] = to_floats(sums[v][r]);
    if (scales.factors == nullptr) return;
    IMGNET_UNROLL for (int r = 0; r < Rows; ++r) values[r] *= scales.factors[row + r];
    if constexpr (needs_offsets<T>) {
      const Floats<> ones = load(column_sums + v * lanes);
      IMGNET_UNROLL for (int r = 0; r < Rows; ++r) values[r] += scales.offsets[row + r] * ones;
    }
  }

  typename SumsOf<T>::Type sums[Vectors][Rows];
  const float* column_sums;  // in an int8 panel, they follow the last row
};

// The next panel may lie in main memory, so each of the tiles fetches a part of it.
template <int Vectors, typename T>
struct PanelFetcher {
  IMGNET_INLINE void fetch_some() {
    for (int64_t k = 0; k < rows_a_tile; ++k, next += step) prefetch<2>(next, Vectors * lanes * per_lane<T>);
  }

  const T* next;
  int64_t step, rows_a_tile;
};

// Multiplies `tiles` groups of Rows rows by one panel.
template <int Rows, int Vectors, typename T, typename Result>
__attribute__((noinline)) void multiply_tiles(const PanelProduct<T, Result>& given, int64_t row,
                                              int64_t tiles, int64_t panel) {
  const PanelProduct<T, Result> product = given;  // which no store can change
  const int64_t result_stride = product.result.row_stride;
  const T* const right = product.right.data + panel * product.right.panel_stride;
  PanelFetcher<Vectors, T> ahead{right + product.right.panel_stride, product.right.row_stride,
                                 row == 0 ? divide_up(product.depth, tiles) : 0};
  for (; tiles > 0; --tiles, row += Rows) {
    const int64_t offset = row * result_stride + panel * product.result.panel_stride;
    Result* const result = product.result.data + offset;
    IMGNET_UNROLL for (int r = 0; r < Rows; ++r) prefetch<3>(result + r * result_stride, Vectors * lanes);
    ahead.fetch_some();
    if (product.lookahead != nullptr) product.lookahead->fetch_some();

    const ProductTile<Rows, Vectors, T> tile(product.left + row * product.left_row_stride,
                                             product.left_row_stride, product.left_depth_stride, right,
                                             product.right.row_stride, product.depth);
    IMGNET_UNROLL for (int64_t v = 0; v < Vectors; ++v) {
      Floats<> values[Rows];
      tile.read(v, product.row_scales, row, values);
      const auto place = [&](int r) { return r * result_stride + v * lanes; };
      if constexpr (per_lane<Result> == 1) {
        const int64_t column = panel * panel_width + v * lanes;
        const int64_t room = has_masks && v + 1 == Vectors ? product.columns - column : lanes;
        if (product.accumulate) {
          IMGNET_UNROLL for (int r = 0; r < Rows; ++r) values[r] += load_within(result + place(r), room);
        }
        apply_epilogue(
            product.epilogue, column, values,
            [&](int r) { return product.epilogue.residual + offset + place(r); }, room);
        IMGNET_UNROLL for (int r = 0; r < Rows; ++r) store_within(result + place(r), values[r], room);
      } else {
        IMGNET_UNROLL for (int r = 0; r < Rows; ++r) store(result + place(r), values[r]);
      }
    }
  }
}

// A panel stays in the first cache while the left matrix streams past it. The columns must fill whole
// vectors, unless there are masks and the result is in floats.
template <typename T, typename Result = T>
void multiply_panels(const PanelProduct<T, Result>& product) {
  for (int64_t panel = 0; panel * panel_width < product.columns; ++panel) {
    const int64_t vectors = divide_up(smaller(panel_width, product.columns - panel * panel_width), lanes);
    with_constant<panel_vectors>(vectors, [&]<int Vectors>() {
      int64_t row = 0;
      const auto take = [&]<int Rows>() {
        const int64_t tiles = (product.rows - row) / Rows;
        if (tiles > 0) multiply_tiles<Rows, Vectors>(product, row, tiles, panel);
        row += tiles * Rows;
      };
      // Few sums would wait for each other.
      if constexpr (2 * Vectors <= panel_vectors) take.template operator()<2 * panel_rows>();
      take.template operator()<panel_rows>();
      with_constant<panel_rows - 1>(product.rows - row, take);
    });
  }
}

}  // namespace imgnet::simd::IMGNET_ISA
