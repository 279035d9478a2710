#pragma once

#include <ATen/core/Tensor.h>

namespace imgnet::kernels {

// An uninitialised CPU tensor. While a ScopedBufferReuse lives, its memory is kept for the next tensor
// of the same size: returned to the system, it would fault in again on every step.
at::Tensor reusable_empty(at::IntArrayRef sizes, at::ScalarType type = at::kFloat,
                          at::MemoryFormat format = at::MemoryFormat::Contiguous);

// This thread's own aligned memory, valid until its next call.
float* thread_scratch(int64_t size);

class ScopedBufferReuse {
 public:
  ScopedBufferReuse();
  ScopedBufferReuse(const ScopedBufferReuse&) = delete;
  ScopedBufferReuse& operator=(const ScopedBufferReuse&) = delete;
  ~ScopedBufferReuse();
};

}  // namespace imgnet::kernels
