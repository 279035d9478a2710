#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/observer.h"
#include "image/box.h"
#include "image/reader.h"
#include "image/shape.h"

namespace imgnet {

// An unused image would have flattered a score.
enum class Split : uint8_t { train, val, test, unused };

const char* split_name(Split split);
Split split_named(const std::string& name);

// The last class of data with boxes: that of background images.
inline constexpr const char* nothing_class = "";

struct LabelledBox {
  std::string name;
  Box box;
};

struct Sample {
  // For an image that came as an array, a name. Text, since an fs::path takes four times the memory.
  std::string path;
  int64_t label = 0;
  Split split = Split::train;
  Box box = {};         // the largest object's, whose class is the label
  uint64_t group = 0;   // shared by related images; 0 for none
  uint64_t digest = 0;  // of its pixels, once there are any: equal for identical pictures
  std::vector<LabelledBox> objects = {};
  bool seen = false;  // it trained the weights at hand
};

struct Skipped {
  std::string path;
  std::string reason;
};

// Labelled images: files to decode, or pixels in memory. Copies share the pixels.
struct Dataset {
  std::string name;
  std::vector<std::string> classes;
  std::vector<Sample> samples;
  std::vector<Skipped> skipped;
  std::vector<std::string> notes;  // what the user should know about how the data was read
  // uint8, samples x height x width x channels; undefined until decoded. To fit a head, float samples x
  // features.
  at::Tensor pixels;
  std::string layout = {};                 // where the labels came from, in a few words
  std::vector<std::string> warnings = {};  // the notes that bear on a score
  bool in_files = true;

  bool has_boxes() const { return !classes.empty() && classes.back() == nothing_class; }
  // float, samples x 4; undefined without boxes.
  at::Tensor boxes() const;
  std::vector<int64_t> indices(Split split) const;
  std::vector<int64_t> labels() const;
  std::vector<int64_t> class_counts(Split split) const;
  ImageShape shape() const { return {pixels.size(3), pixels.size(1), pixels.size(2)}; }
  // Also sets the digests.
  void set_pixels(at::Tensor images);

  // The samples at `kept`, which must ascend, without their pixels.
  Dataset select(const std::vector<int64_t>& kept) const;
};

// A hash of each image's contiguous uint8 pixels.
std::vector<uint64_t> image_digests(const at::Tensor& images);

// A line of text that changes with any image, label or split. Files not yet decoded count by size and time.
std::string fingerprint(const Dataset& dataset);

}  // namespace imgnet
