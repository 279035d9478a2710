#include "data/dataset.h"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "base/hardware.h"
#include "base/random.h"
#include "image/pixels.h"

namespace imgnet {
namespace {

constexpr std::array<const char*, 3> split_names{"train", "val", "test"};

std::vector<uint64_t> file_stamps(const Dataset& dataset) {
  std::vector<uint64_t> stamps;
  for (const Sample& sample : dataset.samples) {
    std::error_code unreadable;
    stamps.push_back(mix(fs::file_size(sample.path, unreadable),
                         fs::last_write_time(sample.path, unreadable).time_since_epoch().count()));
  }
  return stamps;
}

// Losing much of one class would bias the model, and usually means a format that is not read.
void check_losses(const Dataset& dataset, const std::vector<std::string>& failures) {
  std::vector<int64_t> totals(dataset.classes.size());
  std::vector<std::vector<size_t>> lost(dataset.classes.size());
  for (size_t i = 0; i < failures.size(); ++i) {
    ++totals[dataset.samples[i].label];
    if (!failures[i].empty()) lost[dataset.samples[i].label].push_back(i);
  }
  for (size_t label = 0; label < lost.size(); ++label) {
    const int64_t count = std::ssize(lost[label]);
    if (count == 0 || (count < totals[label] && (count <= 10 || count * 10 <= totals[label]))) continue;
    const size_t first = lost[label].front();
    throw Error(
        "{} of the {} files of class \"{}\" cannot be read. The first is {}: {}.\n"
        "Convert or remove those files, then try again.",
        count, totals[label], dataset.classes[label], dataset.samples[first].path.string(), failures[first]);
  }
}

}  // namespace

const char* split_name(Split split) { return split_names[static_cast<size_t>(split)]; }

Split split_named(const std::string& name) {
  const auto* const found = std::ranges::find(split_names, name);
  if (found == split_names.end()) throw UsageError("a split is train, val or test, not \"{}\".", name);
  return static_cast<Split>(found - split_names.begin());
}

std::vector<int64_t> Dataset::indices(Split split) const {
  std::vector<int64_t> found;
  for (int64_t i = 0; i < std::ssize(samples); ++i) {
    if (samples[i].split == split) found.push_back(i);
  }
  return found;
}

at::Tensor Dataset::boxes() const {
  if (!has_boxes()) return {};
  at::Tensor result = at::empty({std::ssize(samples), 4}, at::kFloat);
  auto* next = result.data_ptr<float>();
  for (const Sample& sample : samples) next = std::ranges::copy(sample.box, next).out;
  return result;
}

std::vector<int64_t> Dataset::labels() const {
  std::vector<int64_t> result(samples.size());
  std::ranges::transform(samples, result.begin(), &Sample::label);
  return result;
}

std::vector<int64_t> Dataset::class_counts(Split split) const {
  std::vector<int64_t> counts(classes.size());
  for (const int64_t i : indices(split)) ++counts[samples[i].label];
  return counts;
}

Dataset Dataset::select(const std::vector<int64_t>& kept) const {
  Dataset subset{name, classes, {}, skipped, notes, {}};
  for (const int64_t i : kept) subset.samples.push_back(samples[i]);
  return subset;
}

Dataset decode(const Dataset& dataset, ImageShape shape, const FallbackDecoder& fallback,
               Observer& observer) {
  if (const int64_t bytes = std::ssize(dataset.samples) * shape.values(); bytes > memory_limit()) {
    throw Error("{} images of {}x{} need {:.1f} GB of memory, and there are {:.1f}.\nLower size.",
                dataset.samples.size(), shape.height, shape.width, static_cast<double>(bytes) / 1e9,
                static_cast<double>(memory_limit()) / 1e9);
  }
  if (dataset.pixels.defined()) {
    Dataset resized = dataset;
    resized.pixels = fit_pixels(dataset.pixels, shape);
    return resized;
  }
  std::vector<fs::path> paths(dataset.samples.size());
  std::ranges::transform(dataset.samples, paths.begin(), &Sample::path);
  const ScopedTask task(observer, "reading images", 0, std::ssize(paths));
  const auto [pixels, failures, sizes] = read_images(paths, shape, fallback, observer);
  check_losses(dataset, failures);

  // Gaps close in place: a copy would double the peak memory.
  auto* const rows = pixels.data_ptr<uint8_t>();
  std::vector<int64_t> kept;
  std::vector<Skipped> unread;
  for (int64_t i = 0; i < std::ssize(paths); ++i) {
    if (!failures[i].empty()) {
      unread.push_back({paths[i], failures[i]});
      continue;
    }
    if (!unread.empty())
      std::memcpy(rows + kept.size() * shape.values(), rows + i * shape.values(), shape.values());
    kept.push_back(i);
  }
  Dataset decoded = dataset.select(kept);
  decoded.pixels = pixels.slice(0, 0, std::ssize(kept));
  decoded.skipped.insert(decoded.skipped.end(), unread.begin(), unread.end());
  return decoded;
}

std::vector<uint64_t> image_digests(const Dataset& decoded) {
  std::vector<uint64_t> digests(decoded.samples.size());
  const int64_t size = decoded.pixels[0].numel();
  const auto* const pixels = decoded.pixels.const_data_ptr<uint8_t>();
  at::parallel_for(0, std::ssize(digests), 64, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const uint8_t* const image = pixels + i * size;
      uint64_t sum = 0;  // of independent terms, which the CPU overlaps
      int64_t offset = 0;
      for (uint64_t word = 0; offset + 8 <= size; offset += 8) {
        std::memcpy(&word, image + offset, 8);
        sum += mix(word, offset * 0x9e3779b97f4a7c15);
      }
      for (; offset < size; ++offset) sum = mix(sum, image[offset]);
      digests[i] = sum;
    }
  });
  return digests;
}

std::string fingerprint(const Dataset& dataset) {
  const std::vector<uint64_t> digests =
      dataset.pixels.defined() ? image_digests(dataset) : file_stamps(dataset);
  uint64_t hash = 0;
  for (size_t i = 0; i < digests.size(); ++i) {
    hash = mix(mix(mix(hash, digests[i]), dataset.samples[i].label),
               static_cast<uint64_t>(dataset.samples[i].split));
    if (!dataset.has_boxes()) continue;
    for (const float side : dataset.samples[i].box) hash = mix(hash, std::bit_cast<uint32_t>(side));
  }
  return fmt::format("{} images of {} classes (hash {:016x})", digests.size(), dataset.classes.size(), hash);
}

}  // namespace imgnet
