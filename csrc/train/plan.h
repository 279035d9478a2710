#pragma once

#include <string>
#include <vector>

#include "base/options.h"
#include "data/augmentation.h"
#include "tasks/task.h"

// What a run is to do, with nothing left on auto. Most fields are the options of their names.
namespace imgnet {

// What is known before the images are decoded.
struct InputPlan {
  PixelFormat format;
  std::vector<std::string> classes;  // empty for the data's own
  std::string group;
};

struct ModelPlan {
  Options architecture;
  std::string init, normalize;
  uint64_t seed;
  int64_t freeze;
  double threshold;
};

enum class UpdateRule : uint8_t { adamw, adam, sgd, muon };

struct OptimizerPlan {
  UpdateRule rule;
  double momentum;
  double decay;               // weight_decay, or l2
  double muon_share = 0;      // of the rate
  double backbone_share = 1;  // likewise, for the tensors under "backbone."
};

enum class ScheduleShape : uint8_t { onecycle, cosine, constant };

struct SchedulePlan {
  std::vector<double> rates;  // one for each epoch; the last holds to the end
  ScheduleShape shape;
  double warmup;
  int64_t epochs;
  int64_t steps = 0;  // 0 for no limit
};

struct TrainingPlan {
  uint64_t seed;
  int64_t batch_size;
  Augmentation augmentation;
  LossPlan loss;
  OptimizerPlan optimizer;
  SchedulePlan schedule;
  int64_t validate_every = 1, patience = 0;
  bool keep_best = false;
  bool fitted_head = false;  // epoch 0 is a pretrained net with a head fitted to the data
  bool calibrate = false, cuda_graph = true;
  std::vector<std::string> recall = {};
};

// How long a run is.
struct Length {
  int64_t epochs, steps;
  int64_t variants = 0;  // that there is time for
};

}  // namespace imgnet
