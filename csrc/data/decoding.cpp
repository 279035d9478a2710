#include "data/decoding.h"

#include "image/pixels.h"

namespace imgnet {

// Losing much of one class would bias the model, and usually means a format that is not read.
void check_losses(const Dataset& dataset, const Failures& failures) {
  std::vector<int64_t> totals(dataset.classes.size() + 1);
  std::vector<int64_t> lost(dataset.classes.size() + 1);
  for (const Sample& sample : dataset.samples) ++totals[dataset.label_of(sample)];
  for (const auto& failure : failures) ++lost[dataset.label_of(dataset.samples[failure.first])];
  for (const auto& [i, cause] : failures) {
    const int64_t label = dataset.label_of(dataset.samples[i]);
    if (lost[label] < totals[label] && (lost[label] <= 10 || lost[label] * 10 <= totals[label])) continue;
    throw Error(
        "{} of the {} files of class \"{}\" cannot be read. The first is {}: {}.\n"
        "Convert those files, or leave them out with --exclude.",
        lost[label], totals[label], dataset.name_of(dataset.samples[i]), dataset.samples[i].path, cause);
  }
}

void skip_failures(Dataset& dataset, const Failures& failures) {
  const auto held_out = [&](const auto& failure) {
    return dataset.samples[failure.first].split != Split::train;
  };
  if (const int64_t lost = std::ranges::count_if(failures, held_out); lost > 0)
    dataset.warnings.push_back(
        fmt::format("{} validation or test images cannot be read, and are not scored", lost));
  for (const auto& [i, cause] : failures)
    dataset.skipped.push_back({std::exchange(dataset.samples[i].path, ""), cause});
  std::erase_if(dataset.samples, [](const Sample& sample) { return sample.path.empty(); });
}

Dataset decode(Dataset dataset, const PixelFormat& format, const FallbackDecoder& fallback,
               Observer& observer) {
  const ImageShape shape = format.shape;
  dataset.range = format.range;
  dataset.coarse_jpeg = format.coarse_jpeg;
  if (dataset.pixels.defined()) {
    if (shape != dataset.shape()) check_fits_memory(std::ssize(dataset.samples), shape);
    dataset.set_pixels(fit_pixels(to_bytes(dataset.pixels, format.range), shape));
    return dataset;
  }
  const DecodedFiles files = decode_through_cache(dataset, format, fallback, observer);
  check_losses(dataset, files.failures);
  skip_failures(dataset, files.failures);
  for (size_t i = 0; i < files.digests.size(); ++i) dataset.samples[i].digest = files.digests[i];
  dataset.pixels = files.pixels;
  return dataset;
}

void report_reading(const Dataset& decoded, Observer& observer) {
  for (const std::string& note : decoded.notes) observer.message("note: " + note);
  for (const std::string& warning : decoded.warnings) observer.message("note: " + warning);
  if (decoded.skipped.empty()) return;
  observer.message(fmt::format("note: skipped {} of the files, such as {}: {}", decoded.skipped.size(),
                               decoded.skipped.front().path, decoded.skipped.front().reason));
}

}  // namespace imgnet
