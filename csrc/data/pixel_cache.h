#pragma once

#include <map>

#include "data/dataset.h"

namespace imgnet {

// Why files could not be read, by the sample's number.
using Failures = std::map<int64_t, std::string>;

// The readable files, in order.
struct DecodedFiles {
  at::Tensor pixels;  // mapped from a file, and read-only
  std::vector<uint64_t> digests;
  Failures failures;
};

// Decodes only the files that have changed since an earlier run. Where the cache cannot be written, works in
// memory.
DecodedFiles decode_through_cache(const Dataset& dataset, const PixelFormat& format,
                                  const FallbackDecoder& fallback, Observer& observer);

// Throws if that many images could never be held in memory.
void check_fits_memory(int64_t count, ImageShape shape);

}  // namespace imgnet
