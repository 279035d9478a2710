#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "imgnet/prediction.h"

// imgnet for other programs. It needs C++17, and none of LibTorch's headers. Failures throw std::exception.
namespace imgnet {

class Engine;

enum class PixelOrder : std::uint8_t { rgb, bgr, grey };

// An upright image of one byte for each channel. It is read during the call, and not kept.
struct PixelBuffer {
  const std::uint8_t* first_row = nullptr;
  int width = 0, height = 0;
  PixelOrder order = PixelOrder::rgb;
  std::ptrdiff_t stride = 0;  // bytes from one row to the next, which may be negative; 0 for no gaps
};

// Threads may share one, and copies share the weights.
class __attribute__((visibility("default"))) Predictor {
 public:
  // `model` is a run folder or a model file. `device` and `threads` are as the options of those names.
  explicit Predictor(const std::filesystem::path& model, const std::string& device = "auto", int threads = 0);

  const std::vector<std::string>& classes() const { return classes_; }
  // "classify", "tag" or "detect".
  std::string task() const;

  // JPEG or PNG. An unreadable file throws.
  Prediction predict(const std::filesystem::path& file) const;
  // Here an unreadable file keeps its place, with an `error`.
  std::vector<Prediction> predict(const std::vector<std::filesystem::path>& files) const;

  Prediction predict(const PixelBuffer& image) const;
  std::vector<Prediction> predict(const std::vector<PixelBuffer>& images) const;

 private:
  std::shared_ptr<const Engine> engine_;
  std::vector<std::string> classes_;
};

}  // namespace imgnet
