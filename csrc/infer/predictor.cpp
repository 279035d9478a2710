#include "infer/predictor.h"

#include <ATen/Parallel.h>

#include <algorithm>

#include "base/hardware.h"
#include "kernels/buffers.h"

namespace imgnet {

int64_t scoring_batch_size(ImageShape shape, c10::Device device) {
  if (!device.is_cpu()) return std::clamp<int64_t>((1 << 24) / shape.values(), 4, 2048);
  // Every thread gets as many images as the next.
  const int64_t unit = 8 * int64_t{at::get_num_threads()};
  return at::divup(std::clamp<int64_t>((1 << 20) / shape.values(), 4, 256), unit) * unit;
}

Predictor::Predictor(Classifier classifier, const std::string& device, int64_t threads)
    : classifier_(std::move(classifier)), device_(choose_device(device)), threads_(threads) {
  classifier_.model->to(device_);
  classifier_.model->eval();
}

void Predictor::set_threshold(double threshold) {
  check_threshold(threshold, classifier_.classes);
  classifier_.threshold = threshold;
}

at::Tensor Predictor::probabilities(const at::Tensor& pixels) const {
  const at::NoGradGuard no_grad;
  const ScopedThreads threads(threads_);
  const kernels::ScopedBufferReuse reuse;
  const int64_t classes = std::ssize(classifier_.classes);
  at::Tensor result = at::empty({pixels.size(0), classes + (classifier_.finds_boxes() ? 4 : 0)}, at::kFloat);
  const int64_t batch_size = scoring_batch_size(shape(), device_);
  for (int64_t start = 0; start < pixels.size(0); start += batch_size) {
    const at::Tensor images =
        classifier_.preprocessing.apply(pixels.slice(0, start, start + batch_size).to(device_));
    result.slice(0, start, start + batch_size).copy_(classifier_.model->predict(images));
  }
  const at::Tensor scores = result.narrow(1, 0, classes);
  scores.copy_(scores.softmax(1));
  return result;
}

}  // namespace imgnet
