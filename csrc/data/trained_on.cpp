#include "data/trained_on.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include "data/pixel_cache.h"
#include "image/pixels.h"

namespace imgnet {
namespace {

constexpr size_t hex_digits = 16;

std::vector<uint64_t> digests_of(const Dataset& decoded, const PixelFormat& format, const at::Tensor& arrays,
                                 const FallbackDecoder& fallback, Observer& observer) {
  if (format != decoded.format() && !decoded.in_files)
    return image_digests(fit_pixels(to_bytes(arrays, format.range), format.shape));
  if (format != decoded.format()) {
    DecodedFiles files = decode_through_cache(decoded, format, fallback, observer);
    for (const auto& failure : files.failures) files.digests.insert(files.digests.begin() + failure.first, 0);
    return files.digests;
  }
  std::vector<uint64_t> digests(decoded.samples.size());
  std::ranges::transform(decoded.samples, digests.begin(), &Sample::digest);
  return digests;
}

}  // namespace

TrainedOn::TrainedOn(const Json& json) {
  for (const Json& entry : json) {
    const auto& text = entry.at("digests").get_ref<const std::string&>();
    std::vector<uint64_t> digests(text.size() / hex_digits);
    for (const char* next = text.data(); uint64_t& digest : digests) {
      std::from_chars(next, next + hex_digits, digest, 16);
      next += hex_digits;
    }
    add(format_from_json(entry), digests);
  }
}

Json TrainedOn::to_json() const {
  Json json = Json::array();
  for (const auto& [format, digests] : digests_) {
    json.push_back(format_to_json(format));
    json.back()["digests"] = fmt::format("{:016x}", fmt::join(digests, ""));
  }
  return json;
}

void TrainedOn::add(const PixelFormat& format, const std::vector<uint64_t>& digests) {
  std::vector<uint64_t>& all = digests_[format];
  all.insert(all.end(), digests.begin(), digests.end());
  std::ranges::sort(all);
  all.erase(std::unique(all.begin(), all.end()), all.end());
}

void TrainedOn::add_training_images(const Dataset& decoded) {
  std::vector<uint64_t> digests;
  for (const Sample& sample : decoded.samples) {
    if (sample.split == Split::train || sample.seen) digests.push_back(sample.digest);
  }
  add(decoded.format(), digests);
}

std::vector<uint64_t> TrainedOn::digests_at(const PixelFormat& format) const {
  return digests_.contains(format) ? digests_.at(format) : std::vector<uint64_t>();
}

size_t TrainedOn::size() const {
  size_t count = 0;
  for (const auto& entry : digests_) count += entry.second.size();
  return count;
}

void TrainedOn::mark_seen(Dataset& decoded, const at::Tensor& arrays, const FallbackDecoder& fallback,
                          Observer& observer) const {
  for (const auto& [format, known] : digests_) {
    for (size_t i = 0; const uint64_t digest : digests_of(decoded, format, arrays, fallback, observer))
      decoded.samples[i++].seen |= std::ranges::binary_search(known, digest);
  }
}

}  // namespace imgnet
