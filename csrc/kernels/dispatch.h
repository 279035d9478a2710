#pragma once

#include <ATen/core/Tensor.h>

#include <string>
#include <vector>

#include "kernels/simd/table.h"

namespace imgnet::kernels {

// What this machine can run, fastest first; ATEN_CPU_CAPABILITY limits it. The last is "aten": each
// operator's plain definition, which other devices always use.
std::vector<std::string> instruction_sets();

const simd::Table* table_named(const std::string& name);

// Chooses among those for the whole process, so that they can be compared.
void use_instruction_set(const std::string& name);

// The kernels for computing on `tensor`, or null where the ATen definition must serve.
const simd::Table* table_for(const at::Tensor& tensor);

// Likewise, for operators that take fp32 and give way to autocast.
const simd::Table* fp32_table_for(const at::Tensor& tensor);

// Likewise, for kernels that need `channels` to fill whole vectors: narrower ones serve where they must.
const simd::Table* fp32_table_for(const at::Tensor& tensor, int64_t channels);

enum class Precision : uint8_t { fp32, bf16, int16 };

// While one lives, this thread's dense products are in that precision if they can be, and so are its 3 x 3
// convolutions in bf16, and the gradients of both. Tensors stay fp32.
class ScopedProducts {
 public:
  explicit ScopedProducts(Precision allowed);
  ScopedProducts(const ScopedProducts&) = delete;
  ScopedProducts& operator=(const ScopedProducts&) = delete;
  ~ScopedProducts();

  // For handing on to other threads.
  static Precision allowed();

 private:
  Precision previous_;
};

// `table`, or its bf16 version where that is allowed.
const simd::Table* with_allowed_precision(const simd::Table* table);

}  // namespace imgnet::kernels
