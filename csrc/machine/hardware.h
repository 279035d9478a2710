#pragma once

#include <c10/core/Device.h>

#include <cstdint>

namespace imgnet {

// Whether bf16 arithmetic is native, and so faster than fp32.
bool has_fast_bf16(c10::Device device);

// Whether a CPU's vector instructions are known to gain from it too; Intel's CPUs may owe their speed to AMX.
bool has_fast_bf16_vectors();

// Whether 16-bit integers multiply faster than floats. With AVX-512 they need VNNI, which comes with bf16.
bool has_fast_int16();

// `requested`, or for 0 as many as the process may use.
int thread_count(int64_t requested);

// Sets torch's threads to thread_count(requested), and puts the caller's back afterwards.
class ScopedThreads {
 public:
  explicit ScopedThreads(int64_t requested);
  ScopedThreads(const ScopedThreads&) = delete;
  ScopedThreads& operator=(const ScopedThreads&) = delete;
  ~ScopedThreads();

  int count() const { return count_; }

 private:
  int previous_;
  int count_;
};

}  // namespace imgnet
