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

enum class Precision : uint8_t { fp32, bf16, int16, int8 };

// While one lives, this thread's dense products are in that precision if they can be, and so are its
// convolutions, but that Winograd's are in bf16 or fp32. So are their gradients, which int8 has not. Tensors
// stay fp32.
class ScopedProducts {
 public:
  explicit ScopedProducts(Precision allowed);
  ScopedProducts(const ScopedProducts&) = delete;
  ScopedProducts& operator=(const ScopedProducts&) = delete;
  ~ScopedProducts();

  // For handing on to other threads.
  static Precision allowed();
  // The same, for what int8 does not suit.
  static Precision allowed_but_int8();

 private:
  Precision previous_;
};

// `table`, or its version with bf16 and VNNI: where the CPU has them, and where bf16 is allowed too.
const simd::Table* with_newest_instructions(const simd::Table* table);
const simd::Table* with_allowed_precision(const simd::Table* table);

}  // namespace imgnet::kernels
