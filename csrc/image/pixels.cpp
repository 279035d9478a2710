#include "image/pixels.h"

#include <ATen/ATen.h>

#include "base/errors.h"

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

at::Tensor to_bytes(const at::Tensor& pixels, PixelRange range) {
  if (pixels.scalar_type() == at::kByte) return pixels;
  const double full = pixels.is_floating_point() ? 1 : 65535;
  const at::Tensor values = pixels.to(at::kFloat, /*non_blocking=*/false, /*copy=*/true)
                                .nan_to_num_(range.low, range.low, range.low);
  if (range.empty() && (values.min().item<double>() < 0 || values.max().item<double>() > full)) {
    throw Error(
        "an image whose values run from {:g} to {:g}, which only a model that was trained on such images can "
        "scale",
        values.min().item<double>(), values.max().item<double>());
  }
  if (range.empty()) range = {0, full};
  const int64_t colours = values.size(-1) < 3 ? 1 : 3;
  values.slice(-1, 0, colours).sub_(range.low).mul_(255 / (range.high - range.low));
  values.slice(-1, colours).mul_(255 / full);  // alpha
  return values.round_().clamp_(0, 255).to(at::kByte);
}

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

at::Tensor stretch_part(const at::Tensor& pixels, double height, double width, ImageShape sides) {
  return at::_upsample_bilinear2d_aa(pixels.unsqueeze(0).permute({0, 3, 1, 2}), {sides.height, sides.width},
                                     false, static_cast<double>(sides.height) / height,
                                     static_cast<double>(sides.width) / width)[0]
      .permute({1, 2, 0});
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
