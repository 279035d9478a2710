#include <ATen/cuda/CUDAGraph.h>
#include <c10/core/Event.h>
#include <c10/core/StreamGuard.h>

#include "kernels/cuda_graph.h"

namespace imgnet::kernels {
namespace {

void wait_for(c10::Stream waiting, c10::Stream other) {
  c10::Event done(c10::kCUDA);
  done.record(other);
  done.block(waiting);
}

class GraphReplayer final : public Replayer {
 public:
  explicit GraphReplayer(std::function<void()> work) : work_(std::move(work)) {}

  void run() override {
    // The first runs let cuDNN and cuBLAS choose kernels and take their workspaces, which a graph may not do.
    constexpr int plain_runs = 2;
    if (runs_ <= plain_runs) on_own_stream(/*record=*/runs_ == plain_runs);
    if (++runs_ > plain_runs) graph_.replay();
  }

 private:
  // The default stream cannot be recorded.
  void on_own_stream(bool record) {
    const c10::Stream callers = c10::cuda::getCurrentCUDAStream();
    wait_for(stream_, callers);
    {
      const c10::StreamGuard guard(stream_);
      if (record) graph_.capture_begin({0, 0}, cudaStreamCaptureModeRelaxed);
      work_();
      if (record) graph_.capture_end();
    }
    wait_for(callers, stream_);
  }

  std::function<void()> work_;
  c10::Stream stream_ = c10::cuda::getStreamFromPool();
  at::cuda::CUDAGraph graph_;
  int64_t runs_ = 0;
};

}  // namespace

extern "C" __attribute__((visibility("default"))) Replayer* imgnet_new_replayer(
    const std::function<void()>& work) {
  return new GraphReplayer(work);
}

}  // namespace imgnet::kernels
