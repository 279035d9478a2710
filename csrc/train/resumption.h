#pragma once

#include "data/dataset.h"
#include "machine/team.h"
#include "train/run_folder.h"

namespace imgnet {

// Gives newly split data the splits of the run that is resumed, which may have been made by other rules, or
// for starting weights that are gone. Throws if it is not that run's data. Only the leader has the folder.
void restore_splits(Dataset& dataset, const RunFolder* folder, const Team& team);

}  // namespace imgnet
