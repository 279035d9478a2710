#include "data/dataset.h"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <c10/util/accumulate.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "base/random.h"

namespace imgnet {
namespace {

constexpr std::array<const char*, 4> split_names{"train", "val", "test", "unused"};

uint64_t size_and_time(const std::string& path) {
  std::error_code unreadable;
  return mix(fs::file_size(path, unreadable),
             fs::last_write_time(path, unreadable).time_since_epoch().count());
}

}  // namespace

const char* split_name(Split split) { return split_names[static_cast<size_t>(split)]; }

Split split_named(const std::string& name) {
  const auto* const found = std::ranges::find(split_names, name);
  if (found >= split_names.end() - 1) throw UsageError("a split is train, val or test, not \"{}\".", name);
  return static_cast<Split>(found - split_names.begin());
}

std::vector<int64_t> Dataset::indices(Split split) const {
  std::vector<int64_t> found;
  for (int64_t i = 0; i < std::ssize(samples); ++i) {
    if (samples[i].split == split) found.push_back(i);
  }
  return found;
}

int64_t Dataset::label_of(const Sample& sample) const {
  return sample.main_target() != nullptr ? sample.main_target()->label : std::ssize(classes);
}

std::string Dataset::name_of(const Sample& sample) const {
  return sample.main_target() != nullptr ? classes[label_of(sample)] : "";
}

std::vector<int64_t> Dataset::labels() const {
  std::vector<int64_t> result(samples.size());
  std::ranges::transform(samples, result.begin(), [&](const Sample& sample) { return label_of(sample); });
  return result;
}

std::vector<int64_t> Dataset::label_counts(Split split) const {
  std::vector<int64_t> counts(classes.size() + 1);
  for (const int64_t i : indices(split)) ++counts[label_of(samples[i])];
  return counts;
}

std::vector<int64_t> Dataset::class_counts(Split split) const {
  std::vector<int64_t> counts(classes.size());
  std::vector<int64_t> last_seen(classes.size(), -1);
  for (const int64_t i : indices(split)) {
    for (const Target& target : samples[i].targets) {
      if (target.label >= 0 && std::exchange(last_seen[target.label], i) != i) ++counts[target.label];
    }
  }
  return counts;
}

int64_t Dataset::most_targets() const {
  int64_t most = 0;
  for (const Sample& sample : samples) most = std::max(most, std::ssize(sample.targets));
  return most;
}

Dataset Dataset::select(const std::vector<int64_t>& kept) const {
  Dataset subset{name, classes, {}, skipped, notes, {}, layout, warnings, in_files, task, range};
  subset.samples.reserve(kept.size());
  for (const int64_t i : kept) subset.samples.push_back(samples[i]);
  return subset;
}

void Dataset::warn(std::string text) {
  if (std::ranges::count(warnings, text) == 0) warnings.push_back(std::move(text));
}

void Dataset::set_pixels(const at::Tensor& images) {
  pixels = images.flatten().view(images.sizes());  // an axis of one may have come with any stride
  for (size_t i = 0; const uint64_t digest : image_digests(pixels.view(at::kByte)))
    samples[i++].digest = digest;
}

std::vector<uint64_t> image_digests(const at::Tensor& images) {
  std::vector<uint64_t> digests(images.size(0));
  const int64_t size = c10::multiply_integers(images.sizes().slice(1));
  const auto* const pixels = images.const_data_ptr<uint8_t>();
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

std::string fingerprint(const Dataset& dataset, const Targets& targets) {
  uint64_t hash = 0;
  const auto* label = targets.labels.const_data_ptr<int64_t>();
  const at::Tensor values = at::cat({targets.boxes.flatten(1), targets.marks}, 1);
  const auto* value = values.const_data_ptr<float>();
  for (const Sample& sample : dataset.samples) {
    hash = mix(hash, dataset.pixels.defined() ? sample.digest : size_and_time(sample.path));
    hash = mix(mix(hash, *label++), static_cast<uint64_t>(sample.split));
    for (int64_t i = 0; i < values.size(1); ++i) hash = mix(hash, std::bit_cast<uint32_t>(*value++));
  }
  return fmt::format("{} images of {} classes (hash {:016x})", dataset.samples.size(), dataset.classes.size(),
                     hash);
}

}  // namespace imgnet
