#include <ATen/ATen.h>

// clang-format off: jpeglib.h needs FILE and size_t first.
#include <cstdio>
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include <array>

#include "base/errors.h"
#include "image/codecs.h"
#include "image/orientation.h"

namespace imgnet {
namespace {

// libjpeg's own handler calls exit(). Its frames hold no resources, so unwinding through them is safe.
[[noreturn]] void throw_jpeg_error(j_common_ptr decoder) {
  if (decoder->err->msg_code == JERR_BAD_PRECISION) {
    throw Error("a {}-bit JPEG, which is not read; save it with 8 bits", decoder->err->msg_parm.i[0]);
  }
  std::array<char, JMSG_LENGTH_MAX> text{};
  decoder->err->format_message(decoder, text.data());
  throw Error("a damaged JPEG ({})", text.data());
}

// libjpeg warns, then carries on and invents pixels. Its other warnings are harmless.
void on_jpeg_message(j_common_ptr common, int /*level*/) {
  const auto& decoder = *reinterpret_cast<j_decompress_ptr>(common);
  const int code = decoder.err->msg_code;
  if (code == JWRN_JPEG_EOF) {
    // In a single Huffman scan a second warning follows if pixels are missing, and not just the end marker.
    const bool simple = decoder.output_height > 0 && decoder.comps_in_scan == decoder.num_components &&
                        decoder.progressive_mode == 0 && decoder.arith_code == 0;
    if (!simple) throw Error("a truncated JPEG");
  }
  if (code == JWRN_HIT_MARKER || code == JWRN_MUST_RESYNC) throw Error("a truncated JPEG");
  if (code == JWRN_HUFF_BAD_CODE) throw_jpeg_error(common);
}

struct JpegDecoder : jpeg_decompress_struct {
  JpegDecoder() : jpeg_decompress_struct{} {
    err = jpeg_std_error(&errors);
    errors.error_exit = throw_jpeg_error;
    errors.emit_message = on_jpeg_message;
    jpeg_create_decompress(this);
  }
  JpegDecoder(const JpegDecoder&) = delete;
  JpegDecoder& operator=(const JpegDecoder&) = delete;
  ~JpegDecoder() { jpeg_destroy_decompress(this); }

  jpeg_error_mgr errors{};
};

int jpeg_orientation(const JpegDecoder& decoder) {
  constexpr std::string_view signature("Exif\0\0", 6);
  std::string_view exif;
  std::string_view xmp;
  for (const auto* marker = decoder.marker_list; marker != nullptr; marker = marker->next) {
    const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (data.starts_with(signature) && exif.empty()) exif = data.substr(signature.size());
    if (data.starts_with("http://ns.adobe.com/xap/1.0/")) xmp = data;
  }
  return stated_orientation(exif, xmp);
}

// Only halvings: libjpeg-turbo has no vector code for its other scales.
unsigned largest_reduction(const JpegDecoder& decoder, ImageShape wanted, int orientation) {
  if (swaps_axes(orientation)) std::swap(wanted.height, wanted.width);
  unsigned reduction = 8;
  while (reduction > 1 && (decoder.image_height / reduction < wanted.height ||
                           decoder.image_width / reduction < wanted.width)) {
    reduction /= 2;
  }
  return reduction;
}

// CMYK JPEGs store each ink inverted, as Adobe's programs began it.
at::Tensor cmyk_to_rgb(const at::Tensor& inks) {
  const at::Tensor light = inks.slice(2, 0, 3).to(at::kFloat).mul_(inks.slice(2, 3));
  return light.div_(255).round_().to(at::kByte);
}

}  // namespace

StoredImage decode_jpeg(std::string_view bytes, std::optional<ImageShape> at_least) {
  JpegDecoder decoder;
  jpeg_mem_src(&decoder, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
  jpeg_save_markers(&decoder, JPEG_APP0 + 1, 0xffff);
  jpeg_read_header(&decoder, TRUE);
  check_pixel_count(decoder.image_height, decoder.image_width);
  if (decoder.out_color_space == JCS_UNKNOWN) throw Error("a JPEG with {} channels", decoder.num_components);

  const int orientation = jpeg_orientation(decoder);
  if (at_least) decoder.scale_denom = largest_reduction(decoder, *at_least, orientation);
  jpeg_start_decompress(&decoder);
  const at::Tensor pixels =
      at::empty({decoder.output_height, decoder.output_width, decoder.output_components}, at::kByte);
  auto* const first_row = pixels.data_ptr<uint8_t>();
  while (decoder.output_scanline < decoder.output_height) {
    JSAMPROW row = first_row + decoder.output_scanline * pixels.stride(0);
    jpeg_read_scanlines(&decoder, &row, 1);
  }
  return {decoder.out_color_space == JCS_CMYK ? cmyk_to_rgb(pixels) : pixels,
          orientation,
          {3, decoder.image_height, decoder.image_width},
          at_least ? decoder.scale_denom : 1};
}

}  // namespace imgnet
