#pragma once

#include "data/manifest.h"
#include "data/walk.h"

namespace imgnet {

// The readers that live in Python, which are those of boxes.
using OtherReaders = std::function<std::vector<Manifest>(const FoundFiles&, const ReadingOptions&)>;

// Walks the folder once, lets every reader try it, and takes the reading that explains it all. Where two do,
// or none does, throws with the choices.
Dataset open_folder(const fs::path& folder, ReadingOptions options, const FallbackDecoder& fallback = {},
                    const OtherReaders& others = {});

}  // namespace imgnet
