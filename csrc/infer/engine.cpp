#include "infer/engine.h"

#include <ATen/Parallel.h>

#include <algorithm>

#include "kernels/buffers.h"
#include "machine/hardware.h"
#include "machine/tasks.h"

namespace imgnet {

int64_t scoring_batch_size(ImageShape shape, c10::Device device) {
  if (!device.is_cpu()) return std::clamp<int64_t>((1 << 24) / shape.values(), 4, 2048);
  // Every thread gets as many images as the next.
  const int64_t unit = 8 * int64_t{at::get_num_threads()};
  return at::divup(std::clamp<int64_t>((1 << 20) / shape.values(), 4, 256), unit) * unit;
}

Engine::Engine(Classifier classifier, const Options& options)
    : classifier_(std::move(classifier)),
      // With its number, since other threads may have another GPU as their current one.
      device_(at::empty({0}, choose_device(options.text("device"))).device()),
      threads_(options.integer("threads")) {
  if (options.given().contains("threshold")) set_threshold(options.number("threshold"));
  classifier_.model->to(device_);
  classifier_.model->eval();
}

void Engine::set_threshold(double threshold) {
  check_threshold(threshold, classifier_.classes);
  classifier_.threshold = threshold;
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
  for_each_task(groups, observer, 0, [&](int64_t group) {
    const int64_t begin = count * group / groups;
    predict_group(pictures.subspan(begin, count * (group + 1) / groups - begin), fallback, &results[begin]);
  });
  return results;
}

void Engine::predict_group(std::span<const Picture> pictures, const FallbackDecoder& fallback,
                           Prediction* results) const {
  const at::NoGradGuard no_grad;
  Observer quiet;
  const ReadImages images = read_images(pictures, shape(), fallback, quiet);
  const at::Tensor outputs =
      classifier_.model->predict(classifier_.preprocessing.apply(images.pixels.to(device_)))
          .to(at::kCPU, at::kFloat);
  const int64_t classes = std::ssize(classifier_.classes);
  const int64_t named = classes - (classifier_.finds_boxes() ? 1 : 0);
  const at::Tensor probabilities = outputs.narrow(1, 0, classes).softmax(1).contiguous();
  const at::Tensor chosen = classifier_.choose(probabilities);
  for (int64_t i = 0; i < std::ssize(pictures); ++i) {
    Prediction& result = results[i];
    if (!images.failures[i].empty()) {
      result.error = unreadable(std::get<fs::path>(pictures[i]), images.failures[i]);
      continue;
    }
    const float* const row = probabilities.const_data_ptr<float>() + i * classes;
    const int64_t label = chosen.const_data_ptr<int64_t>()[i];
    result.confidence = row[label];
    result.probabilities.assign(row, row + named);
    if (label == named) continue;
    result.label = classifier_.classes[label];
    if (named == classes) continue;
    Box& box = result.box.emplace();
    for (int side = 0; side < 4; ++side)
      box[side] =
          outputs.accessor<float, 2>()[i][classes + side] * static_cast<float>(images.sizes[i][side % 2]);
  }
}

}  // namespace imgnet
