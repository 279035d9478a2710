#include "imgnet/predictor.h"

#include <ATen/ops/empty.h>

#include <algorithm>

#include "image/codecs.h"
#include "infer/engine.h"
#include "machine/fork.h"

namespace imgnet {
namespace {

at::Tensor pixels_of(const PixelBuffer& image) {
  const int64_t channels = image.order == PixelOrder::grey ? 1 : 3;
  const int64_t row_size = channels * image.width;
  const int64_t stride = image.stride != 0 ? image.stride : row_size;
  if (image.first_row == nullptr || image.width < 1 || image.height < 1 || std::abs(stride) < row_size) {
    throw UsageError("a buffer of {} x {} pixels with a stride of {} bytes holds no image.", image.width,
                     image.height, stride);
  }
  check_pixel_count(image.height, image.width);
  at::Tensor pixels = at::empty({image.height, image.width, channels}, at::kByte);
  auto* row = pixels.data_ptr<uint8_t>();
  for (int64_t y = 0; y < image.height; ++y, row += row_size) {
    std::copy_n(image.first_row + y * stride, row_size, row);
    for (int64_t x = 0; image.order == PixelOrder::bgr && x < row_size; x += 3) std::swap(row[x], row[x + 2]);
  }
  return pixels;
}

std::vector<Prediction> predict_quietly(const Engine& engine, const std::vector<Picture>& pictures) {
  Observer quiet;
  return engine.predict(pictures, {}, quiet);
}

}  // namespace

Predictor::Predictor(const fs::path& model, const std::string& device, int threads)
    : engine_(std::make_shared<Engine>(read_model_file(model),
                                       Options(Json{{"device", device}, {"threads", threads}}))),
      classes_(engine_->trained().classes) {
  prepare_for_forks();
}

std::string Predictor::task() const { return engine_->trained().task->name(); }

Prediction Predictor::predict(const fs::path& file) const {
  Prediction prediction = predict(std::vector{file}).front();
  if (!prediction.error.empty()) throw Error("{}", prediction.error);
  return prediction;
}

std::vector<Prediction> Predictor::predict(const std::vector<fs::path>& files) const {
  return predict_quietly(*engine_, {files.begin(), files.end()});
}

Prediction Predictor::predict(const PixelBuffer& image) const { return predict(std::vector{image}).front(); }

std::vector<Prediction> Predictor::predict(const std::vector<PixelBuffer>& images) const {
  std::vector<Picture> pictures(images.size());
  std::ranges::transform(images, pictures.begin(), pixels_of);
  return predict_quietly(*engine_, pictures);
}

}  // namespace imgnet
