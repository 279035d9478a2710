#pragma once

#include <ATen/core/Tensor.h>

#include <array>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "base/files.h"
#include "base/observer.h"
#include "image/shape.h"

namespace imgnet {

// An image file's content.
struct FileBytes {
  std::string bytes;
};
using ImageFile = std::variant<fs::path, std::reference_wrapper<const FileBytes>>;

// Reads what is neither JPEG nor PNG, as upright uint8, uint16 or float pixels of height x width x channels,
// or throws Error. It is called from several threads at once.
using FallbackDecoder = std::function<at::Tensor(const ImageFile&)>;

bool named_like_image(const fs::path& path);

// Whether the name, or failing that the content, is an image's.
bool looks_like_image(const fs::path& path);

// Upright uint8 RGB pixels, height x width x 3. An Error gives the cause without the path.
at::Tensor read_image(const fs::path& path, const FallbackDecoder& fallback, PixelRange range = {});

// The colour values as the file has them, if it has more than 8 bits; else undefined.
at::Tensor read_deep_values(const fs::path& path, const FallbackDecoder& fallback);

// The upright size; a JPEG's is halved while both sides stay `at_least` long, which is quicker to find.
ImageShape read_reduced_shape(const fs::path& path, int64_t at_least, const FallbackDecoder& fallback);

// A file, its content, or upright uint8, uint16 or float pixels of height x width x (1 to 4) channels.
using Picture = std::variant<fs::path, FileBytes, at::Tensor>;

struct ReadImages {
  at::Tensor pixels;                          // a row for each picture; zero where it failed
  std::vector<std::string> failures;          // empty text where it was read
  std::vector<std::array<int64_t, 2>> sizes;  // each upright picture's own width and height
};

// Progress counts on from `done`.
ReadImages read_images(std::span<const Picture> pictures, const PixelFormat& format,
                       const FallbackDecoder& fallback, Observer& observer, int64_t done = 0);

// How many pictures to read at once: enough to keep every thread busy, in bounded memory.
int64_t reading_chunk(ImageShape shape);

// "cannot read PATH: CAUSE"
std::string unreadable(const Picture& picture, const std::string& cause);

}  // namespace imgnet
