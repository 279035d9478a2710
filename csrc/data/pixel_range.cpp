#include "data/pixel_range.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "machine/parallel.h"

namespace imgnet {
namespace {

// An image's least and greatest values, and those between which nearly all lie.
struct Spread {
  PixelRange whole, most;
  double full = 0;  // white in its type; 0 for an image that has nothing to say
};

Spread spread_of(const at::Tensor& pixels) {
  constexpr int64_t enough_values = 1 << 14;
  constexpr double no_data = 1e30;  // maps mark their gaps with a float's extremes, with -9999 or with NaN
  at::Tensor values = pixels.to(at::kFloat).flatten();
  values = values.masked_select(values.abs().lt(no_data).logical_and(values.ne(-9999)));
  if (values.numel() == 0) return {};
  const at::Tensor sorted = std::get<0>(values.slice(0, 0, {}, (values.numel() / enough_values) | 1).sort());
  const int64_t outliers = sorted.numel() / 500;  // dead and hot pixels
  return {{values.min().item<double>(), values.max().item<double>()},
          {sorted[outliers].item<double>(), sorted[-1 - outliers].item<double>()},
          pixels.is_floating_point() ? 1.0 : 65535.0};
}

}  // namespace

PixelRange find_pixel_range(const Dataset& found, const FallbackDecoder& fallback) {
  const std::vector<int64_t> training = found.indices(Split::train);
  const auto spreads_of = [&](size_t most) {
    std::vector<Spread> spreads(std::min(training.size(), most));
    Observer quiet;
    for_each_item(std::ssize(spreads), quiet, 0, [&](int64_t i) {
      const int64_t sample = training[i * training.size() / spreads.size()];
      try {
        const at::Tensor pixels = found.pixels.defined()
                                      ? found.pixels[sample]
                                      : read_deep_values(found.samples[sample].path, fallback);
        if (pixels.defined() && pixels.scalar_type() != at::kByte) spreads[i] = spread_of(pixels);
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): decoding reports the file
      }
    });
    std::erase_if(spreads, [](const Spread& spread) { return spread.full == 0; });
    return spreads;
  };
  // A glance spares ordinary photos the longer look.
  if (spreads_of(16).empty()) return {};
  const std::vector<Spread> spreads = spreads_of(256);
  if (spreads.empty()) return {};
  Spread all = spreads.front();
  for (const Spread& spread : spreads) {
    for (const auto part : {&Spread::whole, &Spread::most})
      all.*part = {std::min((all.*part).low, (spread.*part).low),
                   std::max((all.*part).high, (spread.*part).high)};
  }
  // A small, bright defect may be what matters, so the range reaches some way towards the extremes.
  const double reach = (all.most.high - all.most.low) / 4;
  const PixelRange range = reach > 0 ? PixelRange{std::max(all.whole.low, all.most.low - reach),
                                                  std::min(all.whole.high, all.most.high + reach)}
                                     : all.whole;
  const bool fills_type =
      all.whole.low >= 0 && all.whole.high <= all.full && range.high - range.low > all.full / 2;
  return fills_type ? PixelRange() : range;
}

}  // namespace imgnet
