#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/observer.h"
#include "image/shape.h"

namespace imgnet {

// Reads what is neither JPEG nor PNG, as upright uint8 pixels of height x width x channels, or throws
// Error. It is called from several threads at once.
using FallbackDecoder = std::function<at::Tensor(const fs::path&)>;

// Whether the name, or failing that the content, is an image's.
bool looks_like_image(const fs::path& path);

// Upright uint8 pixels, height x width x channels: of `shape`, or else RGB at full size.
// An Error gives the cause without the path.
at::Tensor read_image(const fs::path& path, std::optional<ImageShape> shape, const FallbackDecoder& fallback);

// The upright size; a JPEG's is halved while both sides stay `at_least` long, which is quicker to find.
ImageShape read_reduced_shape(const fs::path& path, int64_t at_least, const FallbackDecoder& fallback);

struct ReadImages {
  at::Tensor pixels;                  // a row for each path; zero where it failed
  std::vector<std::string> failures;  // empty text where it was read
  at::Tensor sizes;                   // int64: each upright image's own width and height
};

ReadImages read_images(const std::vector<fs::path>& paths, ImageShape shape, const FallbackDecoder& fallback,
                       Observer& observer);

}  // namespace imgnet
