#include "image/reader.h"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include <array>
#include <atomic>
#include <cstring>
#include <set>
#include <thread>

#include "base/text.h"
#include "image/codecs.h"
#include "image/orientation.h"
#include "image/pixels.h"

namespace imgnet {
namespace {

using namespace std::string_view_literals;

struct Signature {
  std::string_view format;
  size_t offset;
  std::string_view bytes;
};

constexpr std::array<Signature, 16> signatures{{
    {"JPEG", 0, "\xff\xd8\xff"},
    {"PNG", 0, "\x89PNG"},
    {"GIF", 0, "GIF8"},
    {"WebP", 8, "WEBP"},
    {"TIFF", 0, "II*\0"sv},
    {"TIFF", 0, "MM\0*"sv},
    {"TIFF", 0, "II+\0"sv},
    {"TIFF", 0, "MM\0+"sv},
    {"AVIF", 4, "ftypavi"},
    {"HEIC", 4, "ftyphe"},
    {"HEIC", 4, "ftypmif1"},
    {"JPEG XL", 0, "\xff\x0a"},
    {"JPEG XL", 4, "JXL "},
    {"JPEG 2000", 4, "jP  "},
    {"Photoshop", 0, "8BPS"},
    {"BMP", 0, "BM"},
}};
constexpr size_t signature_size = 16;
constexpr size_t max_file_size = size_t{2} << 30;

std::string_view format_of(std::string_view bytes) {
  for (const auto& [format, offset, signature] : signatures) {
    if (bytes.size() >= offset && bytes.substr(offset).starts_with(signature)) return format;
  }
  return {};
}

StoredImage decode_stored(const fs::path& path, std::optional<ImageShape> at_least,
                          const FallbackDecoder& fallback) {
  // Most photos fit the first read; a large file that is no image is never read whole.
  constexpr size_t first_read = 1 << 20;
  std::string bytes = read_file(path, first_read);
  if (bytes.empty()) throw Error("an empty file");
  const std::string_view format = format_of(bytes);
  if (format == "JPEG" || format == "PNG") {
    if (bytes.size() == first_read) bytes = read_file(path, max_file_size);
    return format == "PNG" ? decode_png(bytes) : decode_jpeg(bytes, at_least);
  }
  if (format == "HEIC" || format == "JPEG XL") {
    throw Error(
        "a {} image, which is not read; convert it to JPEG, for example with ImageMagick's "
        "`mogrify -format jpg`",
        format);
  }
  if (fallback) return {fallback(path)};
  if (format.empty()) throw Error("not an image in a known format");
  throw Error("a {} image; this program reads JPEG and PNG, and `imgnet` reads the rest", format);
}

struct UprightImage {
  at::Tensor pixels;
  int64_t full_width, full_height;
};

UprightImage decode_upright(const fs::path& path, std::optional<ImageShape> at_least,
                            const FallbackDecoder& fallback) {
  const StoredImage image = decode_stored(path, at_least, fallback);
  ImageShape full =
      image.full.values() > 0 ? image.full : ImageShape{3, image.pixels.size(0), image.pixels.size(1)};
  if (swaps_axes(image.orientation)) std::swap(full.height, full.width);
  return {make_upright(image.pixels, image.orientation), full.width, full.height};
}

}  // namespace

void check_pixel_count(int64_t height, int64_t width) {
  if (height * width > max_image_pixels) {
    throw Error("{} x {} pixels, over the limit of {} megapixels", width, height,
                max_image_pixels / 1'000'000);
  }
}

bool looks_like_image(const fs::path& path) {
  static const std::set<std::string> extensions{".jpg", ".jpeg", ".jpe",  ".jfif", ".png",  ".bmp",  ".gif",
                                                ".tif", ".tiff", ".webp", ".avif", ".heic", ".heif", ".jxl",
                                                ".jp2", ".ppm",  ".pgm",  ".pbm",  ".tga",  ".dcm"};
  if (extensions.contains(lowercase(path.extension().string()))) return true;
  try {
    const std::string start = read_file(path, signature_size);
    const std::string_view format = format_of(start);
    // Text can begin with "BM" too, but holds no zero bytes.
    return !format.empty() && (format != "BMP" || start.find('\0') != std::string::npos);
  } catch (const Error&) {
    return false;
  }
}

at::Tensor read_image(const fs::path& path, std::optional<ImageShape> shape,
                      const FallbackDecoder& fallback) {
  const at::Tensor pixels = decode_upright(path, shape, fallback).pixels;
  return fit_pixels(pixels, shape.value_or(ImageShape{3, pixels.size(0), pixels.size(1)}));
}

ImageShape read_reduced_shape(const fs::path& path, int64_t at_least, const FallbackDecoder& fallback) {
  const at::Tensor pixels = decode_upright(path, ImageShape{3, at_least, at_least}, fallback).pixels;
  return {3, pixels.size(0), pixels.size(1)};
}

ReadImages read_images(const std::vector<fs::path>& paths, ImageShape shape, const FallbackDecoder& fallback,
                       Observer& observer) {
  const int64_t count = std::ssize(paths);
  ReadImages images{at::empty({count, shape.height, shape.width, shape.channels}, at::kByte),
                    std::vector<std::string>(count), at::zeros({count, 2}, at::kLong)};
  auto* const sizes = images.sizes.data_ptr<int64_t>();
  auto* const rows = images.pixels.data_ptr<uint8_t>();
  const auto caller = std::this_thread::get_id();
  std::atomic<int64_t> next = 0;
  // Files differ in cost, so each thread takes the next one rather than a fixed share.
  at::parallel_for(0, count, 1, [&](int64_t /*begin*/, int64_t /*end*/) {
    for (int64_t i = next++; i < count; i = next++) {
      uint8_t* const row = rows + i * shape.values();
      try {
        const UprightImage image = decode_upright(paths[i], shape, fallback);
        std::memcpy(row, fit_pixels(image.pixels, shape).const_data_ptr(), shape.values());
        sizes[2 * i] = image.full_width;
        sizes[2 * i + 1] = image.full_height;
      } catch (const Error& error) {
        std::memset(row, 0, shape.values());
        images.failures[i] = error.what();
      } catch (...) {
        next = count;
        throw;
      }
      if (std::this_thread::get_id() != caller) continue;
      observer.advance(i + 1);
      if (observer.stop_requested()) next = count;
    }
  });
  observer.throw_if_stopped();
  return images;
}

}  // namespace imgnet
