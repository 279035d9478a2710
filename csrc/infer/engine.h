#pragma once

#include "base/options.h"
#include "imgnet/prediction.h"
#include "store/model_file.h"
#include "tasks/scoring.h"

namespace imgnet {

// Runs a trained model, for every interface. Threads may share one.
class Engine {
 public:
  // Reads the options device, threads, precision and, if it is given, threshold.
  Engine(TrainedModel trained, const Options& options);

  const TrainedModel& trained() const { return trained_; }
  ImageShape shape() const { return trained_.preprocessing.shape; }
  c10::Device device() const { return device_; }
  int64_t threads() const { return threads_; }
  // It replaces those of single classes too.
  void set_threshold(double threshold);

  std::vector<Prediction> predict(std::span<const Picture> pictures, const FallbackDecoder& fallback,
                                  Observer& observer) const;

  // A row of unit length for each, on the CPU. An unreadable file is an error.
  at::Tensor embed(std::span<const Picture> pictures, const FallbackDecoder& fallback,
                   Observer& observer) const;

  // How many pictures a stream should pass at once.
  int64_t chunk_size() const { return 32 * scoring_batch_size(shape(), c10::kCPU); }

 private:
  // Calls work(first, some pictures), from several threads.
  void in_groups(std::span<const Picture> pictures, Observer& observer,
                 const std::function<void(int64_t, std::span<const Picture>)>& work) const;
  void predict_group(std::span<const Picture> pictures, const FallbackDecoder& fallback,
                     Prediction* results) const;

  TrainedModel trained_;
  c10::Device device_;
  int64_t threads_;
};

}  // namespace imgnet
