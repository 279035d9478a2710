#include <ATen/ATen.h>
#include <png.h>

#include <cstring>

#include "base/errors.h"
#include "image/codecs.h"
#include "image/orientation.h"

namespace imgnet {
namespace {

[[noreturn]] void throw_png_error(png_structp /*png*/, const char* cause) {
  throw Error("a damaged PNG ({})", cause);
}

void ignore_png_warning(png_structp /*png*/, const char* /*text*/) {}

void read_png_bytes(png_structp png, png_bytep target, size_t count) {
  auto& unread = *static_cast<std::string_view*>(png_get_io_ptr(png));
  if (count > unread.size()) throw Error("a truncated PNG");
  std::memcpy(target, unread.data(), count);
  unread.remove_prefix(count);
}

// The full API, since the simplified one applies gamma.
struct PngDecoder {
  PngDecoder() = default;
  PngDecoder(const PngDecoder&) = delete;
  PngDecoder& operator=(const PngDecoder&) = delete;
  ~PngDecoder() { png_destroy_read_struct(&png, &info, nullptr); }

  png_structp png =
      png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, throw_png_error, ignore_png_warning);
  png_infop info = png_create_info_struct(png);
};

int png_orientation(const PngDecoder& decoder) {
  png_uint_32 size = 0;
  png_bytep data = nullptr;
  std::string_view exif;
  if (png_get_eXIf_1(decoder.png, decoder.info, &size, &data) != 0)
    exif = {reinterpret_cast<const char*>(data), size};
  png_textp texts = nullptr;
  std::string_view xmp;
  for (int i = png_get_text(decoder.png, decoder.info, &texts, nullptr); i-- > 0;) {
    if (std::string_view(texts[i].key) == "XML:com.adobe.xmp") xmp = texts[i].text;
  }
  return stated_orientation(exif, xmp);
}

}  // namespace

StoredImage decode_png(std::string_view bytes) {
  const PngDecoder decoder;
  png_structp png = decoder.png;
  png_set_read_fn(png, &bytes, read_png_bytes);
  png_read_info(png, decoder.info);
  const int64_t height = png_get_image_height(png, decoder.info);
  const int64_t width = png_get_image_width(png, decoder.info);
  check_pixel_count(height, width);

  png_set_expand(png);
  const bool deep = png_get_bit_depth(png, decoder.info) == 16;
  if (deep) png_set_swap(png);
  const int passes = png_set_interlace_handling(png);
  png_read_update_info(png, decoder.info);
  const at::Tensor pixels =
      at::empty({height, width, png_get_channels(png, decoder.info)}, deep ? at::kUInt16 : at::kByte);
  auto* const first_row = static_cast<uint8_t*>(pixels.data_ptr());
  for (int64_t row = 0; row < passes * height; ++row) {
    png_read_row(png, first_row + row % height * pixels.stride(0) * pixels.element_size(), nullptr);
  }
  // EXIF may follow the pixels; without it, nothing there is worth failing for.
  if (bytes.find("eXIf") != std::string_view::npos) png_read_end(png, decoder.info);
  return {pixels, png_orientation(decoder)};
}

}  // namespace imgnet
