#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/options.h"
#include "store/pretrained.h"

namespace imgnet {

// The file of a model on the hub, by its name, and what its config.json says, if it has one.
using WeightsFetcher = std::function<std::pair<fs::path, Json>(const std::string&)>;

// Reads what the weights option names, if anything, and sets the options that follow from it. A resumed run's
// `own_file` stands in, since the first may be gone.
std::optional<Pretrained> open_starting_weights(Options& options, const WeightsFetcher& fetch,
                                                const fs::path& own_file);

}  // namespace imgnet
