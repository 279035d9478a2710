#pragma once

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include <algorithm>

#include "kernels/buffers.h"

// Ways to share a kernel's work among the threads.
namespace imgnet::kernels {

// Calls work(begin, end) on runs of at most `longest` that together cover [0, count).
template <typename Work>
void for_each_run(int64_t count, int64_t longest, const Work& work) {
  at::parallel_for(0, count, 1, [&](int64_t begin, int64_t end) {
    for (; begin < end; begin += longest) work(begin, std::min(begin + longest, end));
  });
}

// Likewise, in runs of nearly one length, which is a multiple of a product's six rows, as `longest` must be.
template <typename Work>
void for_each_even_run(int64_t count, int64_t longest, const Work& work) {
  at::parallel_for(0, count, 1, [&](int64_t begin, int64_t end) {
    const int64_t length = 6 * at::divup(end - begin, 6 * at::divup(end - begin, longest));
    for (; begin < end; begin += length) work(begin, std::min(begin + length, end));
  });
}

// Gives each thread one share of [0, count), for which work(begin, end, values) writes `size` values. The
// shares' values are added in a fixed order.
template <typename Work>
at::Tensor sum_of_shares(int64_t count, int64_t size, const Work& work) {
  const int64_t shares = std::min<int64_t>(count, at::get_num_threads());
  const at::Tensor parts = reusable_empty({shares, at::divup(size, 16) * 16});
  auto* const values = parts.data_ptr<float>();
  at::parallel_for(0, shares, 1, [&](int64_t begin, int64_t end) {
    for (int64_t share = begin; share < end; ++share)
      work(share * count / shares, (share + 1) * count / shares, values + share * parts.size(1));
  });
  at::Tensor sum = reusable_empty({size});
  return at::sum_out(sum, parts.narrow(1, 0, size), 0);
}

}  // namespace imgnet::kernels
