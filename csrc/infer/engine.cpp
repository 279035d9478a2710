#include "infer/engine.h"

#include <ATen/Parallel.h>

#include <algorithm>

#include "kernels/buffers.h"
#include "machine/hardware.h"
#include "machine/parallel.h"

namespace imgnet {

Engine::Engine(TrainedModel trained, const Options& options)
    : trained_(std::move(trained)),
      // With its number, since other threads may have another GPU as their current one.
      device_(at::empty({0}, choose_device(options.text("device"))).device()),
      threads_(options.integer("threads")) {
  if (options.given().contains("threshold")) set_threshold(options.number("threshold"));
  trained_.model->to(device_);
  trained_.model->eval();
}

void Engine::set_threshold(double threshold) {
  trained_.task->check_classes(trained_.classes, threshold);
  trained_.threshold = threshold;
}

std::vector<Prediction> Engine::predict(std::span<const Picture> pictures, const FallbackDecoder& fallback,
                                        Observer& observer) const {
  const ScopedThreads threads(threads_);
  const kernels::ScopedBufferReuse reuse;
  // Each thread takes a few pictures from their files to their labels, so one decodes while another computes.
  const int64_t count = std::ssize(pictures);
  const int64_t rounds = at::divup(count, scoring_batch_size(shape(), device_));
  const int64_t groups = std::min(count, rounds * threads.count());
  std::vector<Prediction> results(count);
  for_each_item(groups, observer, 0, [&](int64_t group) {
    const int64_t begin = count * group / groups;
    predict_group(pictures.subspan(begin, count * (group + 1) / groups - begin), fallback, &results[begin]);
  });
  return results;
}

void Engine::predict_group(std::span<const Picture> pictures, const FallbackDecoder& fallback,
                           Prediction* results) const {
  const at::NoGradGuard no_grad;
  Observer quiet;
  const ReadImages images = read_images(pictures, trained_.preprocessing.format(), fallback, quiet);
  const at::Tensor outputs = trained_.model->predict(trained_.preprocessing.apply(images.pixels.to(device_)))
                                 .to(at::kCPU, at::kFloat);
  std::ranges::move(trained_.task->decode(outputs, trained_), results);
  for (int64_t i = 0; i < std::ssize(pictures); ++i) {
    Prediction& result = results[i];
    if (!images.failures[i].empty()) result = {{}, 0, {}, {}, unreadable(pictures[i], images.failures[i])};
    const auto to_pixels = [&](Box& box) {
      for (int side = 0; side < 4; ++side) box[side] *= static_cast<float>(images.sizes[i][side % 2]);
    };
    if (result.box) to_pixels(*result.box);
    for (Object& object : result.objects) to_pixels(object.box);
  }
}

}  // namespace imgnet
