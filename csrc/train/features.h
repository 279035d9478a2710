#pragma once

#include "base/observer.h"
#include "data/loader.h"
#include "models/model.h"

namespace imgnet {

// A row of features for each of the samples `used`. If there is a `progress_file`, the rows done so far are
// saved there now and then, and on an interruption, and a later call with the same `key` goes on from them.
at::Tensor compute_features(Model& model, const Loader& loader, const std::vector<int64_t>& used,
                            const fs::path& progress_file, const std::string& key, Observer& observer);

}  // namespace imgnet
