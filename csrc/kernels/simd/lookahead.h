#pragma once

#include "kernels/simd/vector.h"

namespace imgnet::simd::IMGNET_ISA {

// Memory that will be wanted after some products, which fetch it little by little: they leave the bus idle.
class Lookahead {
 public:
  IMGNET_INLINE void add(const float* first, int64_t count) {
    if (count <= 0) return;
    spans_[size_++] = {first, first + count};
    lines_ += divide_up(count, line);
  }
  IMGNET_INLINE void spread_over(int64_t calls) { lines_a_call_ = divide_up(lines_, calls); }

  IMGNET_INLINE void fetch_some() {
    if (done_ == size_) return;
    Span& span = spans_[done_];
    const float* next = span.next;
    for (int64_t i = 0; i < lines_a_call_ && next < span.end; ++i, next += line)
      __builtin_prefetch(next, 0, 2);
    span.next = next;
    if (next >= span.end) ++done_;
  }

 private:
  static constexpr int64_t line = 16;
  struct Span {
    const float *next, *end;
  };
  Span spans_[4] = {};
  int size_ = 0, done_ = 0;
  int64_t lines_ = 0, lines_a_call_ = 0;
};

}  // namespace imgnet::simd::IMGNET_ISA
