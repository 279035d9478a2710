#pragma once

#include "kernels/simd/table.h"
#include "kernels/simd/vector.h"

namespace imgnet::simd::IMGNET_ISA {

// The vectors of a patch that are summed together in registers.
struct Strip {
  static constexpr int capacity = 10;
  int count = 0;
  int64_t source[capacity] = {};
  int64_t target[capacity] = {};
};

template <int Lanes, int Count>
__attribute__((noinline)) void add_strip(const SparseProduct product, const Strip strip) {
  for (const SparseRow* row = product.rows; row != product.rows + product.row_count; ++row) {
    float* const target = product.target + row->target;
    Floats<Lanes> sums[Count];
    IMGNET_UNROLL for (int v = 0; v < Count; ++v) {
      sums[v] = product.overwrite ? Floats<Lanes>{} : load<Lanes>(target + strip.target[v]);
    }
    const Term* const end = product.terms + row->end_term;
    for (const Term* term = product.terms + row->first_term; term != end; ++term) {
      const float* const source = product.source + term->source;
      IMGNET_UNROLL for (int v = 0; v < Count; ++v) {
        sums[v] += term->weight * load<Lanes>(source + strip.source[v]);
      }
    }
    IMGNET_UNROLL for (int v = 0; v < Count; ++v) store(target + strip.target[v], sums[v]);
  }
}

// A run's last vector overlaps the one before it rather than pass the run's end. Both compute the same
// values there, provided that they share a strip.
template <int Lanes>
void add_strips(const SparseProduct& product) {
  const Patch& patch = product.patch;
  if constexpr (Lanes > 1) {
    if (patch.run_length < Lanes) {
      add_strips<(Lanes > 4 ? Lanes / 2 : 1)>(product);
      return;
    }
  }
  Strip strip;
  const auto flush = [&] {
    with_constant<Strip::capacity>(strip.count,
                                   [&]<int Count>() { add_strip<Lanes, Count>(product, strip); });
    strip.count = 0;
  };
  for (int64_t run = 0; run < patch.runs; ++run) {
    for (int64_t start = 0; start < patch.run_length; start += Lanes) {
      const bool overlapped_next = patch.run_length % Lanes != 0 && (patch.run_length - start) / Lanes == 1;
      if (strip.count + (overlapped_next ? 2 : 1) > Strip::capacity) flush();
      const int64_t offset = smaller(start, patch.run_length - Lanes);
      strip.source[strip.count] = run * patch.source_stride + offset;
      strip.target[strip.count++] = run * patch.target_stride + offset;
    }
  }
  flush();
}

inline void add_sparse_product(const SparseProduct& product) { add_strips<lanes>(product); }

}  // namespace imgnet::simd::IMGNET_ISA
