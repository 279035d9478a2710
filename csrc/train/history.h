#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tasks/metrics.h"

namespace imgnet {

// Epoch 0 is the untrained net, or a pretrained one with its head fitted. A `val` of count 0 was not scored.
struct EpochRecord {
  int64_t epoch = 0;
  Metrics train, val;
  double rate = 0;
  double seconds = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(EpochRecord, epoch, train, val, rate, seconds)

using History = std::vector<EpochRecord>;

// One flat object an epoch, with history.csv's columns.
Json history_rows(const History& history);

// Of what full_metrics returns: whether a strict accuracy is far enough below the plain one to be shown.
bool is_much_stricter(const Json& metrics);
std::string describe_full(const Json& metrics);
// The last epoch.
std::string describe(const History& history, int64_t epochs);

}  // namespace imgnet
