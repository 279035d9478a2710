#pragma once

#include <memory>
#include <mutex>

namespace imgnet::kernels {

// Keeps what was made for the last key. Threads may share one.
template <typename Key, typename Value>
class Memo {
 public:
  template <typename Make>
  std::shared_ptr<const Value> get(const Key& key, const Make& make) {
    const std::scoped_lock lock(mutex_);
    if (value_ == nullptr || key != key_) {
      value_ = std::make_shared<const Value>(make());
      key_ = key;
    }
    return value_;
  }

 private:
  std::mutex mutex_;
  Key key_{};
  std::shared_ptr<const Value> value_;
};

}  // namespace imgnet::kernels
