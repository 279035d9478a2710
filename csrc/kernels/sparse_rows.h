#pragma once

#include <algorithm>
#include <bit>
#include <vector>

#include "kernels/simd/table.h"

namespace imgnet::kernels {

// The gradients that are not zero, listed for simd::Table::add_sparse_product.
//
// Candidates pass through bit masks: a branch on each could not be predicted, and a store to a computed
// address would hold up the next one's loads.
class SparseRows {
 public:
  // Adds a row of term(k) for each k below `depth` that is active(k).
  template <typename Active, typename MakeTerm>
  void add(int64_t target, int64_t depth, Active active, MakeTerm term) {
    const auto mask_from = [&](int64_t start) {
      uint64_t mask = 0;
      for (int64_t k = std::min(start + 64, depth) - 1; k >= start; --k)
        mask = 2 * mask + (active(k) ? 1 : 0);
      return mask;
    };
    add_masked(target, depth, mask_from, term);
  }

  // Adds a row for each column in [begin, end) of a matrix, at target column x `stride`: term(k, column) for
  // each active(k, column). The matrix is read along its rows.
  template <typename Active, typename MakeTerm>
  void add_columns(int64_t begin, int64_t end, int64_t stride, int64_t depth, Active active, MakeTerm term) {
    const int64_t width = end - begin;
    masks_.assign((depth + 63) / 64 * 2 * width, 0);
    for (int64_t k = 0; k < depth; ++k) {
      uint32_t* const masks = masks_.data() + k / 32 * width;
      const uint32_t bit = 1U << (k % 32);
#pragma omp simd
      for (int64_t i = 0; i < width; ++i) masks[i] |= bit & -static_cast<uint32_t>(active(k, begin + i));
    }
    for (int64_t column = begin; column < end; ++column) {
      const uint32_t* const masks = masks_.data() + (column - begin);
      const auto mask_from = [=](int64_t start) {
        return masks[start / 32 * width] | uint64_t{masks[(start / 32 + 1) * width]} << 32;
      };
      add_masked(column * stride, depth, mask_from, [=](int64_t k) { return term(k, column); });
    }
  }

  // Adds the rows' weighted sums of patches to `target`, and forgets the rows.
  void flush(const simd::Table& table, simd::Patch patch, const float* source, float* target) {
    table.add_sparse_product({patch, rows_.data(), std::ssize(rows_), terms_.data(), source, target, false});
    clear();
  }

  // Sets the rows of `target` to those sums, and keeps the rows for more.
  void overwrite(const simd::Table& table, simd::Patch patch, const float* source, float* target) const {
    table.add_sparse_product({patch, rows_.data(), std::ssize(rows_), terms_.data(), source, target, true});
  }

  // The calling thread's own, emptied; its memory serves every step.
  static SparseRows& of_this_thread() {
    thread_local SparseRows rows;
    rows.clear();
    return rows;
  }

 private:
  void clear() { rows_.clear(); }

  template <typename MaskFrom, typename MakeTerm>
  void add_masked(int64_t target, int64_t depth, MaskFrom mask_from, MakeTerm term) {
    const int32_t first = rows_.empty() ? 0 : rows_.back().end_term;
    if (std::ssize(terms_) < first + depth) terms_.resize(2 * (first + depth));
    simd::Term* next = terms_.data() + first;
    for (int64_t start = 0; start < depth; start += 64) {
      for (uint64_t mask = mask_from(start); mask != 0; mask &= mask - 1)
        *next++ = term(start + std::countr_zero(mask));
    }
    rows_.push_back({target, first, static_cast<int32_t>(next - terms_.data())});
  }

  std::vector<simd::SparseRow> rows_;
  std::vector<simd::Term> terms_;
  std::vector<uint32_t> masks_;
};

}  // namespace imgnet::kernels
