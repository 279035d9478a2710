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

// One thing that an image shows.
struct Target {
  int64_t label;         // below 0 for a class that the model lacks
  Box box = {};          // empty if the labels do not say where it is
  bool ignored = false;  // difficult, or a crowd: finding it is neither a hit nor a miss
};

struct Sample {
  // For an image that came as an array, a name. Text, since an fs::path takes four times the memory.
  std::string path;
  std::vector<Target> targets;  // the main one first; none for a background image
  Split split = Split::train;
  uint64_t group = 0;                      // shared by related images; 0 for none
  uint64_t digest = 0;                     // of its pixels, once there are any: equal for identical pictures
  uint64_t near_copy = 0, look_alike = 0;  // each shared by such images; 0 for none
  bool seen = false;                       // it trained the weights at hand

  // Null if it has none.
  const Target* main_target() const { return targets.empty() ? nullptr : targets.data(); }
};

struct Skipped {
  std::string path;
  std::string reason;
};

// Labelled images: files to decode, or pixels in memory. Copies share the pixels.
struct Dataset {
  std::string name = {};
  std::vector<std::string> classes = {};
  std::vector<Sample> samples = {};
  std::vector<Skipped> skipped = {};
  std::vector<std::string> notes = {};  // what the user should know about how the data was read
  // uint8, samples x height x width x channels; undefined until decoded, but for arrays, which may be uint16.
  // To fit a head, float samples x features.
  at::Tensor pixels = {};
  std::string layout = {};                 // where the labels came from, in a few words
  std::vector<std::string> warnings = {};  // the notes that bear on a score
  bool in_files = true;
  std::string task = "classify";  // the one that its labels are for
  PixelRange range = {};          // by which the pixels were decoded
  bool coarse_jpeg = false;

  // The class of the sample's main target, or else classes.size(), whose name is empty.
  int64_t label_of(const Sample& sample) const;
  std::string name_of(const Sample& sample) const;
  std::vector<int64_t> labels() const;
  // How many samples have each label; the last entry is of those with no target.
  std::vector<int64_t> label_counts(Split split) const;
  // How many samples show each class.
  std::vector<int64_t> class_counts(Split split) const;
  std::vector<int64_t> indices(Split split) const;
  // The most targets that a sample has.
  int64_t most_targets() const;

  ImageShape shape() const { return {pixels.size(3), pixels.size(1), pixels.size(2)}; }
  PixelFormat format() const { return {shape(), range, coarse_jpeg}; }
  // Adds the warning, unless it is there.
  void warn(std::string text);
  // Also sets the digests.
  void set_pixels(const at::Tensor& images);

  // The samples at `kept`, which must ascend, without their pixels.
  Dataset select(const std::vector<int64_t>& kept) const;
};

// A hash of each image's contiguous uint8 pixels.
std::vector<uint64_t> image_digests(const at::Tensor& images);

// What a task learns from each sample.
struct Targets {
  at::Tensor labels;  // int64 N
  at::Tensor boxes;   // float N x K x 4, which move with their images; K may be 0
  at::Tensor marks;   // float N x M: anything else; M may be 0
};

// A line of text that changes with any image, target or split. Files not yet decoded count by size and time.
std::string fingerprint(const Dataset& dataset, const Targets& targets);

}  // namespace imgnet
