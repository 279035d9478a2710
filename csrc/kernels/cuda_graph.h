#pragma once

#include <functional>
#include <memory>

namespace imgnet::kernels {

// Does the same GPU work, on the same tensors, on every run().
class Replayer {
 public:
  virtual ~Replayer() = default;
  virtual void run() = 0;
};

// Records `work` as a CUDA graph after its first runs. Null if imgnet was built without CUDA's headers.
std::unique_ptr<Replayer> make_replayer(const std::function<void()>& work);

}  // namespace imgnet::kernels
