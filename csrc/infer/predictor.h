#pragma once

#include <string>

#include "store/model_file.h"

namespace imgnet {

// How many images of that shape to score at once: enough to be quick, in bounded memory.
int64_t scoring_batch_size(ImageShape shape, c10::Device device);

// Runs a trained model in fp32. Threads may share one.
class Predictor {
 public:
  // `device` and `threads` are as the options of those names.
  explicit Predictor(Classifier classifier, const std::string& device = "auto", int64_t threads = 0);

  const Classifier& classifier() const { return classifier_; }
  ImageShape shape() const { return classifier_.preprocessing.shape; }
  c10::Device device() const { return device_; }
  int64_t threads() const { return threads_; }
  void set_threshold(double threshold);

  // From uint8 N x H x W x C pixels of shape(), as read_images and fit_pixels make them, to N x classes
  // on the CPU. A detector's rows go on with its Box.
  at::Tensor probabilities(const at::Tensor& pixels) const;

 private:
  Classifier classifier_;
  c10::Device device_;
  int64_t threads_;
};

}  // namespace imgnet
