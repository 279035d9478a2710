#pragma once

#include <vector>

#include "kernels/simd/table.h"

namespace imgnet::kernels {

// The gradients that are not zero, listed for simd::Table::add_sparse_product.
class SparseRows {
 public:
  // Adds a row from `count` candidates: candidate(i) gives a Term, and those of weight 0 are dropped.
  // Returns the sum of the weights.
  template <typename Candidate>
  float add(int64_t target, int64_t count, const Candidate& candidate) {
    const int32_t first = rows_.empty() ? 0 : rows_.back().end_term;
    if (std::ssize(terms_) < first + count) terms_.resize(2 * (first + count));
    simd::Term* const terms = terms_.data();
    int32_t end = first;
    float sum = 0;
    for (int64_t i = 0; i < count; ++i) {
      const simd::Term term = candidate(i);
      terms[end] = term;
      end += term.weight != 0 ? 1 : 0;  // no branch: it could not be predicted
      sum += term.weight;
    }
    if (end > first) rows_.push_back({target, first, end});
    return sum;
  }

  // Adds the rows' weighted sums of patches to `target`, and forgets the rows.
  void flush(const simd::Table& table, simd::Patch patch, const float* source, float* target) {
    table.add_sparse_product({patch, rows_.data(), std::ssize(rows_), terms_.data(), source, target});
    rows_.clear();
  }

 private:
  std::vector<simd::SparseRow> rows_;
  std::vector<simd::Term> terms_;
};

// `value` if `keep`, else 0, with no branch.
inline float keep_if(bool keep, float value) {
  return __builtin_bit_cast(float, __builtin_bit_cast(int32_t, value) & -static_cast<int32_t>(keep));
}

}  // namespace imgnet::kernels
