#pragma once

#include <ATen/core/Tensor.h>

#include <string>

namespace imgnet {

// The processes that train one model together, over one of torch.distributed's process groups. By default,
// this process alone. All must make the same calls in the same order.
class ProcessGroup {
 public:
  ProcessGroup() = default;
  ProcessGroup(std::string group_name, int64_t rank, int64_t size)
      : group_(std::move(group_name)), rank_(rank), size_(size) {}

  int64_t rank() const { return rank_; }
  int64_t size() const { return size_; }
  bool leads() const { return rank_ == 0; }

  // In place; the tensor must be contiguous.
  void sum(const at::Tensor& tensor) const;
  bool any(bool own) const;

  // From the leader; a tensor, in place.
  void broadcast(const at::Tensor& tensor) const;
  std::string broadcast(const std::string& own) const;

 private:
  std::string group_;
  int64_t rank_ = 0, size_ = 1;
};

}  // namespace imgnet
