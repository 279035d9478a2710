#include "image/pixels.h"

#include <ATen/ATen.h>

namespace imgnet {
namespace {

// ITU-R BT.601 luma in 16-bit fixed point.
at::Tensor to_grey(const at::Tensor& rgb) {
  const at::Tensor source = rgb.contiguous();
  at::Tensor grey = at::empty_like(source.narrow(-1, 0, 1), at::MemoryFormat::Contiguous);
  const auto* pixel = source.const_data_ptr<uint8_t>();
  auto* const target = grey.data_ptr<uint8_t>();
  for (int64_t i = 0, count = grey.numel(); i < count; ++i, pixel += 3) {
    target[i] = (19595 * pixel[0] + 38470 * pixel[1] + 7471 * pixel[2] + 32768) >> 16;
  }
  return grey;
}

}  // namespace

at::Tensor flatten_alpha(const at::Tensor& pixels) {
  const int64_t colours = pixels.size(-1) - 1;
  if (colours != 1 && colours != 3) return pixels;
  const at::Tensor source = pixels.contiguous();
  at::Tensor flat = at::empty_like(source.narrow(-1, 0, colours), at::MemoryFormat::Contiguous);
  const auto* pixel = source.const_data_ptr<uint8_t>();
  auto* target = flat.data_ptr<uint8_t>();
  for (const auto* const end = pixel + source.numel(); pixel != end; pixel += colours + 1) {
    for (int64_t c = 0; c < colours; ++c) *target++ = 255 - ((255 - pixel[c]) * pixel[colours] + 127) / 255;
  }
  return flat;
}

at::Tensor fit_pixels(const at::Tensor& pixels, ImageShape shape) {
  if (pixels.dim() == 3) return fit_pixels(pixels.unsqueeze(0), shape)[0];
  at::Tensor batch = flatten_alpha(pixels);
  if (batch.size(1) != shape.height || batch.size(2) != shape.width) {
    const at::Tensor channels_last = batch.contiguous().permute({0, 3, 1, 2});
    batch =
        at::_upsample_bilinear2d_aa(channels_last, {shape.height, shape.width}, false).permute({0, 2, 3, 1});
  }
  if (batch.size(3) > shape.channels) return to_grey(batch);
  return batch.expand({-1, -1, -1, shape.channels}).contiguous();
}

}  // namespace imgnet
