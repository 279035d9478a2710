#include "kernels/dispatch.h"

#include <ATen/Version.h>
#include <ATen/autocast_mode.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/errors.h"
#include "base/text.h"
#include "machine/hardware.h"

namespace imgnet::kernels {
namespace {

std::vector<const simd::Table*> find_runnable_tables() {
  std::vector<const simd::Table*> tables;
#ifdef __x86_64__
  const std::string capability = at::get_cpu_capability();
  if (capability == "AVX512") tables.push_back(&simd::avx512::table);
  if (capability.starts_with("AVX")) tables.push_back(&simd::avx2::table);
#endif
  tables.push_back(&simd::generic::table);
  tables.push_back(nullptr);
  return tables;
}

const std::vector<const simd::Table*>& runnable_tables() {
  static const auto tables = find_runnable_tables();
  return tables;
}

const simd::Table* bf16_table() {
#ifdef __x86_64__
  static const bool native = has_fast_bf16(c10::kCPU);
  if (native) return &simd::avx512_bf16::table;
#endif
  return nullptr;
}

thread_local Precision allowed_precision = Precision::fp32;

std::string name_of(const simd::Table* table) { return table != nullptr ? table->name : "aten"; }

std::atomic<const simd::Table*>& chosen_table() {
  static std::atomic<const simd::Table*> chosen = runnable_tables().front();
  return chosen;
}

}  // namespace

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const simd::Table* table : runnable_tables()) names.push_back(name_of(table));
  return names;
}

const simd::Table* table_named(const std::string& name) {
  for (const simd::Table* table : runnable_tables()) {
    if (name_of(table) == name) return table;
  }
  if (name_of(bf16_table()) == name) return bf16_table();
  throw UsageError("this machine runs {}, not \"{}\".", listing(instruction_sets()), name);
}

void use_instruction_set(const std::string& name) { chosen_table() = table_named(name); }

const simd::Table* table_for(const at::Tensor& tensor) {
  return tensor.is_cpu() && tensor.numel() > 0 ? chosen_table().load() : nullptr;
}

const simd::Table* fp32_table_for(const at::Tensor& tensor) {
  const bool plain = tensor.scalar_type() == at::kFloat && !at::autocast::is_autocast_enabled(at::kCPU);
  return plain ? table_for(tensor) : nullptr;
}

const simd::Table* fp32_table_for(const at::Tensor& tensor, int64_t channels) {
  auto table = std::ranges::find(runnable_tables(), fp32_table_for(tensor));
  while (*table != nullptr && channels % (*table)->lanes != 0) ++table;
  return *table;
}

ScopedProducts::ScopedProducts(Precision allowed) : previous_(std::exchange(allowed_precision, allowed)) {}
Precision ScopedProducts::allowed() { return allowed_precision; }
Precision ScopedProducts::allowed_but_int8() {
  return allowed_precision != Precision::int8 ? allowed_precision
         : bf16_table() != nullptr            ? Precision::bf16
         : has_fast_int16()                   ? Precision::int16
                                              : Precision::fp32;
}
ScopedProducts::~ScopedProducts() { allowed_precision = previous_; }

const simd::Table* with_newest_instructions(const simd::Table* table) {
  return bf16_table() != nullptr && table == runnable_tables().front() ? bf16_table() : table;
}

const simd::Table* with_allowed_precision(const simd::Table* table) {
  return ScopedProducts::allowed_but_int8() == Precision::bf16 ? with_newest_instructions(table) : table;
}

}  // namespace imgnet::kernels
