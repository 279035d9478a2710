#include "image/reader.h"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include <array>
#include <cstring>
#include <set>

#include "base/text.h"
#include "image/codecs.h"
#include "image/orientation.h"
#include "image/pixels.h"
#include "machine/parallel.h"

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
    {"HEIC or AVIF", 4, "ftypmif1"},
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

StoredImage decode_stored(const ImageFile& file, std::optional<ImageShape> at_least,
                          const FallbackDecoder& fallback) {
  // Most photos fit the first read; a large file that is no image is never read whole.
  constexpr size_t first_read = 1 << 20;
  const auto* const path = std::get_if<fs::path>(&file);
  std::string read = path != nullptr ? read_file(*path, first_read) : "";
  const std::string& bytes = path != nullptr ? read : std::get<1>(file).get().bytes;
  if (bytes.empty()) throw Error("an empty file");
  const std::string_view format = format_of(bytes);
  if (format == "JPEG" || format == "PNG") {
    if (path != nullptr && read.size() == first_read) read = read_file(*path, max_file_size);
    return format == "PNG" ? decode_png(bytes) : decode_jpeg(bytes, at_least);
  }
  if (format == "JPEG XL") {
    throw Error(
        "a {} image, which is not read; convert it to JPEG, for example with ImageMagick's "
        "`mogrify -format jpg`",
        format);
  }
  if (fallback) return {fallback(file)};
  if (format.empty()) throw Error("not an image in a known format");
  throw Error("a {} image; this program reads JPEG and PNG, and `imgnet` reads the rest", format);
}

struct UprightImage {
  at::Tensor pixels;
  int64_t full_width, full_height;
};

// A JPEG that is decoded at twice the wanted size or more, and stretched by its true extent, comes within a
// third of a grey level of one decoded whole.
UprightImage decode_upright(const Picture& picture, const PixelFormat& format,
                            const FallbackDecoder& fallback) {
  const int64_t margin = format.coarse_jpeg ? 1 : 2;
  ImageShape sides = format.shape;
  const auto at_least = sides.values() > 0
                            ? std::optional(ImageShape{3, margin * sides.height, margin * sides.width})
                            : std::nullopt;
  StoredImage image = std::visit(
      [&]<typename Source>(const Source& source) {
        if constexpr (std::is_same_v<Source, at::Tensor>) {
          return StoredImage{source};
        } else {
          return decode_stored(source, at_least, fallback);
        }
      },
      picture);
  ImageShape full =
      image.full.values() > 0 ? image.full : ImageShape{3, image.pixels.size(0), image.pixels.size(1)};
  if (image.reduction > 1 && !format.coarse_jpeg) {
    if (swaps_axes(image.orientation)) std::swap(sides.height, sides.width);
    const auto reduced = [&](int64_t side) {
      return static_cast<double>(side) / static_cast<double>(image.reduction);
    };
    image.pixels = stretch_part(image.pixels, reduced(full.height), reduced(full.width), sides);
  }
  if (swaps_axes(image.orientation)) std::swap(full.height, full.width);
  return {make_upright(flatten_alpha(to_bytes(image.pixels, format.range)), image.orientation), full.width,
          full.height};
}

}  // namespace

void check_pixel_count(int64_t height, int64_t width) {
  if (height * width > max_image_pixels) {
    throw Error("{} x {} pixels, over the limit of {} megapixels", width, height,
                max_image_pixels / 1'000'000);
  }
}

bool named_like_image(const fs::path& path) {
  static const std::set<std::string> extensions{".jpg", ".jpeg", ".jpe",  ".jfif", ".png",  ".bmp",  ".gif",
                                                ".tif", ".tiff", ".webp", ".avif", ".heic", ".heif", ".jxl",
                                                ".jp2", ".ppm",  ".pgm",  ".pbm",  ".tga",  ".dcm"};
  return extensions.contains(lowercase(path.extension().string()));
}

bool looks_like_image(const fs::path& path) {
  if (named_like_image(path)) return true;
  try {
    const std::string start = read_file(path, signature_size);
    const std::string_view format = format_of(start);
    // Text can begin with "BM" too, but holds no zero bytes.
    return !format.empty() && (format != "BMP" || start.find('\0') != std::string::npos);
  } catch (const Error&) {
    return false;
  }
}

at::Tensor read_image(const fs::path& path, const FallbackDecoder& fallback, PixelRange range) {
  const at::Tensor pixels = decode_upright(path, {{}, range}, fallback).pixels;
  return fit_pixels(pixels, {3, pixels.size(0), pixels.size(1)});
}

at::Tensor read_deep_values(const fs::path& path, const FallbackDecoder& fallback) {
  constexpr size_t png_depth_offset = 24;
  const std::string start = read_file(path, png_depth_offset + 1);
  const std::string_view format = format_of(start);
  if (format == "PNG" ? start.back() != 16 : format != "TIFF" && format != "JPEG 2000" && !format.empty())
    return {};
  const at::Tensor pixels = decode_stored(path, {}, fallback).pixels;
  return pixels.scalar_type() == at::kByte ? at::Tensor() : pixels.slice(2, 0, pixels.size(2) < 3 ? 1 : 3);
}

ImageShape read_reduced_shape(const fs::path& path, int64_t at_least, const FallbackDecoder& fallback) {
  const StoredImage image = decode_stored(path, ImageShape{3, at_least, at_least}, fallback);
  const int across = swaps_axes(image.orientation) ? 0 : 1;
  return {3, image.pixels.size(1 - across), image.pixels.size(across)};
}

ReadImages read_images(std::span<const Picture> pictures, const PixelFormat& format,
                       const FallbackDecoder& fallback, Observer& observer, int64_t done) {
  const ImageShape shape = format.shape;
  const int64_t count = std::ssize(pictures);
  ReadImages images{at::empty({count, shape.height, shape.width, shape.channels}, at::kByte),
                    std::vector<std::string>(count), std::vector<std::array<int64_t, 2>>(count)};
  auto* const rows = images.pixels.data_ptr<uint8_t>();
  for_each_item(count, observer, done, [&](int64_t i) {
    uint8_t* const row = rows + i * shape.values();
    try {
      const UprightImage image = decode_upright(pictures[i], format, fallback);
      std::memcpy(row, fit_pixels(image.pixels, shape).const_data_ptr(), shape.values());
      images.sizes[i] = {image.full_width, image.full_height};
    } catch (const Error& error) {
      std::memset(row, 0, shape.values());
      images.failures[i] = error.what();
    }
  });
  return images;
}

int64_t reading_chunk(ImageShape shape) {
  return std::max<int64_t>(std::min<int64_t>((16 << 20) / shape.values(), 2048), 4L * at::get_num_threads());
}

std::string unreadable(const Picture& picture, const std::string& cause) {
  const char* const nameless = std::holds_alternative<FileBytes>(picture) ? "the bytes" : "an array";
  const fs::path path = std::holds_alternative<fs::path>(picture) ? std::get<fs::path>(picture) : nameless;
  return cause.starts_with("cannot read") ? cause : fmt::format("cannot read {}: {}", path.string(), cause);
}

}  // namespace imgnet
