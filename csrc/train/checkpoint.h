#pragma once

#include <cstdint>
#include <string>

#include "base/files.h"
#include "models/model.h"
#include "train/history.h"
#include "train/ladder_record.h"

namespace imgnet {

inline constexpr double seconds_between_checkpoints = 50;

// Where a run stands. With the tensors, it is all that resuming needs, since random draws keep no state.
struct Position {
  std::string data_digest;
  History history;         // finished epochs
  int64_t step = 0;        // finished steps of the next one
  int64_t kept_epoch = 0;  // whose weights the model file holds; 0 for none yet
  std::vector<std::string> classes = {}, warnings = {};
  LadderRecord ladder = {};
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Position, data_digest, history, step, kept_epoch, classes,
                                                warnings, ladder)

// Tensors by part: the model, the optimizer and so on. A kept one that is the model's own is stored once.
using TensorGroups = std::map<std::string, NamedTensors>;

void write_checkpoint(const fs::path& path, const Position& position, const TensorGroups& groups);

Position read_position(const fs::path& path);

// Fills the tensors of `groups` in place. A checkpoint of another model is refused.
Position read_checkpoint(const fs::path& path, const TensorGroups& groups);

}  // namespace imgnet
