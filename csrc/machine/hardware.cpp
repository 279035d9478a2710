#include "machine/hardware.h"

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <ATen/Version.h>
#include <sched.h>

#include <algorithm>
#include <climits>

#include "machine/quotas.h"

namespace imgnet {
namespace {

int cores_in_affinity() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : INT_MAX;
}

}  // namespace

bool has_fast_bf16(c10::Device device) {
  if (device.is_cuda()) return at::detail::getCUDAHooks().supportsBFloat16ConvolutionWithCuDNNv8();
#ifdef __x86_64__
  return at::get_cpu_capability() == "AVX512" && __builtin_cpu_supports("avx512bf16");
#else
  return false;
#endif
}

bool has_fast_bf16_vectors() {
#ifdef __x86_64__
  return has_fast_bf16(c10::kCPU) && __builtin_cpu_is("amd");
#else
  return false;
#endif
}

bool has_fast_int16() { return at::get_cpu_capability() == "AVX2" || has_fast_bf16(c10::kCPU); }

int thread_count(int64_t requested) {
  static const auto quota = static_cast<int>(std::min<int64_t>(core_quota(), INT_MAX));
  return requested > 0 ? static_cast<int>(requested)
                       : std::min({at::get_num_threads(), cores_in_affinity(), quota});
}

ScopedThreads::ScopedThreads(int64_t requested)
    : previous_(at::get_num_threads()), count_(thread_count(requested)) {
  if (count_ != previous_) at::set_num_threads(count_);
}

ScopedThreads::~ScopedThreads() {
  if (count_ != previous_) at::set_num_threads(previous_);
}

}  // namespace imgnet
