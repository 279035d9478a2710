#pragma once

#include "train/final_scores.h"
#include "train/ladder.h"
#include "train/trainer.h"

// What a run from pretrained weights does before the training loop, and after it.
namespace imgnet {

// Scores the kept rung's head, and settles the fine-tuning. If there is any, the model is left with a head
// for it to start from.
Start begin_transfer(Climb& climb, const RunContext& run);

// Fits the head on the kept weights' features of all its images, unless that has been done.
Validation finish_transfer(const Rung& rung, const Position& position, const RunContext& run);

}  // namespace imgnet
