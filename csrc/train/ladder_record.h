#pragma once

#include "train/suspects.h"

namespace imgnet {

// What a run has found out before any fine-tuning, and needs again at its end. Numbers are those of samples.
struct LadderRecord {
  nlohmann::json rungs = nlohmann::json::array();  // empty if no head was fitted by regression
  std::vector<int64_t> fold;  // of the training images, those that validate the fine-tuning
  std::vector<std::pair<int64_t, bool>> without_look_alikes;  // whether images that have any are then right
  std::vector<Suspect> suspects;                              // among the training images
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(LadderRecord, rungs, fold, without_look_alikes, suspects)

}  // namespace imgnet
