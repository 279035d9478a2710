#pragma once

#include <algorithm>
#include <bit>
#include <vector>

#include "kernels/simd/table.h"

namespace imgnet::kernels {

// The gradients that are not zero, listed for simd::Table::add_sparse_product.
class SparseRows {
 public:
  // Adds a row of term(i) for each i below `count` that is active(i).
  template <typename Active, typename MakeTerm>
  void add(int64_t target, int64_t count, Active active, MakeTerm term) {
    const int32_t first = rows_.empty() ? 0 : rows_.back().end_term;
    if (std::ssize(terms_) < first + count) terms_.resize(2 * (first + count));
    simd::Term* const terms = terms_.data();
    int32_t end = first;
    // Through a bit mask: a branch on each candidate could not be predicted, and a store to a computed
    // address would hold up the next candidate's loads.
    for (int64_t start = 0; start < count; start += 64) {
      uint64_t mask = 0;
      for (int64_t i = std::min(start + 64, count) - 1; i >= start; --i)
        mask = 2 * mask + (active(i) ? 1 : 0);
      for (; mask != 0; mask &= mask - 1) terms[end++] = term(start + std::countr_zero(mask));
    }
    rows_.push_back({target, first, end});
  }

  // Adds the rows' weighted sums of patches to `target`, and forgets the rows.
  void flush(const simd::Table& table, simd::Patch patch, const float* source, float* target) {
    table.add_sparse_product({patch, rows_.data(), std::ssize(rows_), terms_.data(), source, target, false});
    rows_.clear();
  }

  // Sets the rows of `target` to those sums, and keeps the rows for more.
  void overwrite(const simd::Table& table, simd::Patch patch, const float* source, float* target) const {
    table.add_sparse_product({patch, rows_.data(), std::ssize(rows_), terms_.data(), source, target, true});
  }

 private:
  std::vector<simd::SparseRow> rows_;
  std::vector<simd::Term> terms_;
};

}  // namespace imgnet::kernels
