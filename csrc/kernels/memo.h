#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <utility>

#include "kernels/dispatch.h"
#include "machine/fork.h"

namespace imgnet::kernels {

// Keeps what was made for the last key. Threads may share one.
template <typename Key, typename Value>
class Memo {
 public:
  template <typename Make>
  std::shared_ptr<const Value> get(const Key& key, const Make& make) {
    if (const std::scoped_lock lock(shared_state_mutex()); value_ != nullptr && key == key_) return value_;
    std::shared_ptr<const Value> made = std::make_shared<const Value>(make());
    std::shared_ptr<const Value> stale;  // freed once the lock is, since its buffers may need it
    const std::scoped_lock lock(shared_state_mutex());
    stale = std::exchange(value_, made);
    key_ = key;
    return made;
  }

 private:
  Key key_{};
  std::shared_ptr<const Value> value_;
};

// For packed weights. Close calls are redone in fp32, so that is kept beside the quicker arithmetic.
template <typename Key, typename Value>
class MemoByPrecision {
 public:
  template <typename Make>
  std::shared_ptr<const Value> get(const Key& key, const Make& make) {
    const Precision precision = ScopedProducts::allowed();
    return memos_[precision == Precision::fp32 ? 0 : 1].get({precision, key}, make);
  }

 private:
  std::array<Memo<std::pair<Precision, Key>, Value>, 2> memos_;
};

}  // namespace imgnet::kernels
