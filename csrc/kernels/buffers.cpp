#include "kernels/buffers.h"

#include <ATen/EmptyTensor.h>
#include <c10/core/CPUAllocator.h>
#include <sys/mman.h>

#include <memory>
#include <mutex>
#include <unordered_map>

#include "machine/fork.h"

namespace imgnet::kernels {
namespace {

// The kernels step through memory in long strides, and would miss the TLB on small pages.
c10::DataPtr allocate_on_huge_pages(size_t size) {
  constexpr size_t huge_page = 2 << 20;
  c10::DataPtr memory = c10::GetCPUAllocator()->allocate(size);
  void* start = memory.get();
  if (std::align(huge_page, huge_page, start, size) != nullptr)
    madvise(start, size / huge_page * huge_page, MADV_HUGEPAGE);
  return memory;
}

class BufferPool final : public c10::Allocator {
 public:
  // Never destroyed, since tensors can outlive static objects.
  static BufferPool& instance() {
    static auto* const pool = new BufferPool;
    return *pool;
  }

  c10::DataPtr allocate(size_t size) override {
    const std::scoped_lock lock(shared_state_mutex());
    std::unique_ptr<Buffer> buffer;
    if (const auto found = idle_.find(size); found != idle_.end() && !found->second.empty()) {
      buffer = std::move(found->second.back());
      found->second.pop_back();
    } else {
      buffer = std::make_unique<Buffer>(Buffer{allocate_on_huge_pages(size), size});
    }
    void* const data = buffer->memory.get();
    return {data, buffer.release(), give_back, c10::kCPU};
  }

  void copy_data(void* target, const void* source, size_t size) const override {
    default_copy_data(target, source, size);
  }

  void add_users(int change) {
    const std::scoped_lock lock(shared_state_mutex());
    users_ += change;
    if (users_ == 0) idle_.clear();
  }

 private:
  struct Buffer {
    c10::DataPtr memory;
    size_t size;
  };

  static void give_back(void* context) {
    std::unique_ptr<Buffer> buffer(static_cast<Buffer*>(context));
    BufferPool& pool = instance();
    const std::scoped_lock lock(shared_state_mutex());
    if (pool.users_ > 0) pool.idle_[buffer->size].push_back(std::move(buffer));
  }

  std::unordered_map<size_t, std::vector<std::unique_ptr<Buffer>>> idle_;
  int users_ = 0;
};

}  // namespace

at::Tensor reusable_empty(at::IntArrayRef sizes, at::ScalarType type, at::MemoryFormat format) {
  return at::detail::empty_generic(sizes, &BufferPool::instance(), c10::DispatchKeySet(c10::DispatchKey::CPU),
                                   type, format);
}

float* thread_scratch(int64_t size) {
  thread_local c10::DataPtr scratch;
  thread_local int64_t capacity = 0;
  if (size > capacity) {
    scratch = allocate_on_huge_pages(size * sizeof(float));
    capacity = size;
  }
  return static_cast<float*>(scratch.get());
}

ScopedBufferReuse::ScopedBufferReuse() { BufferPool::instance().add_users(1); }
ScopedBufferReuse::~ScopedBufferReuse() { BufferPool::instance().add_users(-1); }

}  // namespace imgnet::kernels
