#pragma once

#include <cstdint>
#include <numeric>
#include <vector>

namespace imgnet {

class DisjointSets {
 public:
  explicit DisjointSets(size_t count) : parents_(count) { std::iota(parents_.begin(), parents_.end(), 0); }

  int64_t root(int64_t i) {
    while (parents_[i] != i) i = parents_[i] = parents_[parents_[i]];
    return i;
  }

  void join(int64_t i, int64_t to) {
    const int64_t target = root(to);
    parents_[root(i)] = target;
  }

  // Each set's members, in the order of the roots.
  std::vector<std::vector<int64_t>> sets() {
    std::vector<std::vector<int64_t>> all(parents_.size());
    for (int64_t i = 0; i < std::ssize(parents_); ++i) all[root(i)].push_back(i);
    std::erase_if(all, [](const auto& set) { return set.empty(); });
    return all;
  }

 private:
  std::vector<int64_t> parents_;
};

}  // namespace imgnet
