#pragma once

#include "train/features.h"
#include "train/head.h"
#include "train/job.h"
#include "train/planner.h"

// Climbs from the quickest frozen model to better ones, while there is something to gain and time for it.
namespace imgnet {

// What the parts of a run share.
struct RunContext {
  const Job& job;
  const Stopwatch& stopwatch;
  FeatureStore& features;
  Observer& observer;
};

// A model with a fitted head, and the images at its size.
struct Rung {
  Planner planner;
  std::shared_ptr<const Dataset> dataset;
  TrainedModel trained;
  std::shared_ptr<HeadFit> head = {};
  double score = 0;    // strictly cross-validated, and balanced
  int64_t judged = 0;  // on how many images
  double seconds_an_image = 0, seconds_to_fit = 0;
};

struct Climb {
  Rung kept;
  Json rungs;                       // what each one was, scored and costs
  LookAlikeLists look_alikes = {};  // by which they were all judged
};

// `arrays` are the data's own pixels, if it is not in files.
Climb climb_ladder(const Planner& planner, Dataset decoded, const at::Tensor& arrays, Pretrained pretrained,
                   const RunContext& run);

}  // namespace imgnet
