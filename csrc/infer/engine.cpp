#include "infer/engine.h"

#include <ATen/Parallel.h>

#include <algorithm>

#include "kernels/buffers.h"
#include "machine/crowding.h"
#include "machine/device.h"
#include "machine/hardware.h"
#include "machine/parallel.h"

namespace imgnet {

Engine::Engine(TrainedModel trained, const Options& options)
    : trained_(std::move(trained)),
      // With its number, since other threads may have another GPU as their current one.
      device_(at::empty({0}, choose_device(options.text("device"))).device()),
      threads_(options.integer("threads")) {
  if (options.given().contains("threshold")) set_threshold(options.number("threshold"));
  trained_.precision = options["precision"] == "auto" ? prediction_precision(*trained_.model, device_)
                                                      : precision_named(options["precision"]);
  trained_.model->to(device_);
  trained_.model->eval();
}

void Engine::set_threshold(double threshold) {
  trained_.task->check_classes(trained_.classes, threshold);
  trained_.threshold = threshold;
  trained_.class_thresholds.clear();
}

void Engine::in_groups(std::span<const Picture> pictures, Observer& observer,
                       const std::function<void(int64_t, std::span<const Picture>)>& work) const {
  const ScopedThreads threads(threads_);
  const kernels::ScopedBufferReuse reuse;
  // Each thread takes a few pictures from their files to their labels, so one decodes while another computes.
  const int64_t count = std::ssize(pictures);
  // Sharing one picture's layers with a thread that has no core is slower than doing them alone.
  const bool alone = adapt_to_busy_cores() && count == 1 && threads_ == 0;
  const ScopedThreads fewer(alone ? 1 : threads.count());
  const int64_t rounds = at::divup(count, scoring_batch_size(shape(), device_));
  const int64_t groups = std::min(count, rounds * threads.count());
  for_each_item(groups, observer, 0, [&](int64_t group) {
    const at::NoGradGuard no_grad;
    const int64_t begin = count * group / groups;
    work(begin, pictures.subspan(begin, count * (group + 1) / groups - begin));
  });
}

std::vector<Prediction> Engine::predict(std::span<const Picture> pictures, const FallbackDecoder& fallback,
                                        Observer& observer) const {
  std::vector<Prediction> results(pictures.size());
  in_groups(pictures, observer, [&](int64_t first, std::span<const Picture> some) {
    predict_group(some, fallback, &results[first]);
  });
  return results;
}

at::Tensor Engine::embed(std::span<const Picture> pictures, const FallbackDecoder& fallback,
                         Observer& observer) const {
  std::vector<at::Tensor> parts(pictures.size());
  in_groups(pictures, observer, [&](int64_t first, std::span<const Picture> some) {
    Observer quiet;
    const ReadImages images = read_images(some, trained_.preprocessing.format(), fallback, quiet);
    for (size_t i = 0; i < some.size(); ++i) {
      if (!images.failures[i].empty()) throw Error("{}", unreadable(some[i], images.failures[i]));
    }
    Model& model = *trained_.model;
    const ScopedPrecision precision(model, device_, scoring_precision(model, device_, trained_.precision));
    parts[first] =
        model.embed(trained_.preprocessing.apply(images.pixels.to(device_))).to(at::kCPU, at::kFloat);
  });
  std::erase_if(parts, [](const at::Tensor& part) { return !part.defined(); });
  const at::Tensor rows = at::cat(parts);
  return rows / rows.norm(2, 1, /*keepdim=*/true).clamp_min(1e-30);
}

void Engine::predict_group(std::span<const Picture> pictures, const FallbackDecoder& fallback,
                           Prediction* results) const {
  Observer quiet;
  const ReadImages images = read_images(pictures, trained_.preprocessing.format(), fallback, quiet);
  const Answers answers = answer(trained_, trained_.preprocessing.apply(images.pixels.to(device_)));
  std::ranges::move(trained_.task->decode(answers.scores.cpu(), trained_), results);
  const at::Tensor familiar = answers.familiar.defined() ? answers.familiar.cpu() : at::Tensor();
  for (int64_t i = 0; i < std::ssize(pictures); ++i) {
    Prediction& result = results[i];
    if (familiar.defined()) result.familiar = familiar.const_data_ptr<bool>()[i];
    if (!images.failures[i].empty()) result = {{}, 0, {}, {}, unreadable(pictures[i], images.failures[i])};
    const auto to_pixels = [&](Box& box) {
      for (int side = 0; side < 4; ++side) box[side] *= static_cast<float>(images.sizes[i][side % 2]);
    };
    if (result.box) to_pixels(*result.box);
    for (Object& object : result.objects) to_pixels(object.box);
  }
}

}  // namespace imgnet
