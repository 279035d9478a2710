#pragma once

#include <functional>

#include "infer/engine.h"
#include "infer/rows.h"

namespace imgnet {

struct PredictionStream {
  std::vector<fs::path> paths;  // of images, and of folders of them
  RowFormat format;
  std::optional<fs::path> like;  // a sample of results, whose form replaces `format`
  std::function<void(const std::string&)> write;
  std::function<void(const fs::path&, const Prediction&)> on_image = {};
};

// Writes a row for each image, a chunk at a time. Unreadable files are reported to the observer. Returns
// whether all were read.
bool stream_predictions(const Engine& engine, const PredictionStream& stream, const FallbackDecoder& fallback,
                        Observer& observer);

// Those files, and the images in those folders. Clears `all_read` if a folder cannot be read.
std::vector<std::string> images_at(const std::vector<fs::path>& paths, Observer& observer, bool& all_read);

}  // namespace imgnet
