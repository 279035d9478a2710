#pragma once

#include "tasks/labelling.h"

// Labels that the model disputes.
namespace imgnet {

inline constexpr std::string_view suspects_header = "path,label,suggested,confidence";

struct Suspect {
  int64_t sample;
  std::string suggested;
  double confidence;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Suspect, sample, suggested, confidence)

// From the logits of those samples, which must have had no part in making them. The surest come first.
std::vector<Suspect> find_suspects(const at::Tensor& logits, const std::vector<int64_t>& samples,
                                   TrainedModel trained, const Dataset& dataset);

// suspects.csv, with each picture once.
std::string suspects_table(std::vector<Suspect> suspects, const Dataset& dataset);

}  // namespace imgnet
