#pragma once

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

namespace imgnet {

// Folds a value into a hash, with the finaliser of SplitMix64 (Steele, Lea and Flood).
constexpr uint64_t mix(uint64_t hash, uint64_t value) {
  uint64_t bits = (hash ^ value) + 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

constexpr uint64_t hash_text(std::string_view text) {
  uint64_t hash = 0;
  for (const char letter : text) hash = mix(hash, static_cast<uint8_t>(letter));
  return hash;
}

enum class Draw : uint8_t { weights, split, order, augmentation, dropout, sample, regions };

// Draws that depend on their key alone, so resuming needs no generator state.
class Random {
 public:
  Random(uint64_t seed, Draw purpose, uint64_t epoch = 0, uint64_t item = 0)
      : key_(mix(mix(mix(mix(0, seed), static_cast<uint64_t>(purpose)), epoch), item)) {}

  uint64_t bits() { return mix(key_, count_++); }
  bool coin() { return (bits() & 1) != 0; }
  // Uniform between -limit and limit.
  float within(float limit) { return limit * (static_cast<float>(bits() >> 40) * 0x1p-23F - 1); }

  // std::shuffle differs between standard libraries.
  template <typename T>
  void shuffle(std::vector<T>& items) {
    for (size_t size = items.size(); size > 1; --size) std::swap(items[size - 1], items[bits() % size]);
  }

 private:
  uint64_t key_;
  uint64_t count_ = 0;
};

}  // namespace imgnet
