#pragma once

#include <optional>

#include "train/folds.h"
#include "train/kernel_search.h"

namespace imgnet {

// Logits of images that had no part in making them.
struct HonestScores {
  std::vector<int64_t> samples;
  at::Tensor logits;
  at::Tensor strict;          // with each image's look-alikes left out of the fit too
  at::Tensor has_look_alike;  // a bool for each

  // Those whose sample passes the test, in the dataset's order.
  HonestScores where(const std::function<bool(int64_t)>& wanted) const;
};

// A model's head, fitted by ridge regression on features that are on the CPU. Every image that it is fitted
// on is also scored, by cross-validation.
class HeadFit {
 public:
  // `fitted` are samples, in sampling order, with a row of `features` each, which it overwrites. The dataset
  // must outlive the fit.
  HeadFit(const TrainedModel& trained, const Dataset& dataset, std::vector<int64_t> fitted,
          const at::Tensor& features, bool balanced, Observer& observer);

  const std::vector<int64_t>& fitted() const { return fitted_; }
  const LookAlikeLists& look_alikes() const { return look_alikes_; }
  // The cross-validated logits of the images that can be scored, with those look-alikes left out.
  HonestScores judge(const LookAlikeLists& look_alikes) const;

  // Scores those other samples too.
  void hold_out(std::vector<int64_t> samples, at::Tensor features);
  // Calibrates the head, and gives it to the model. Returns the scores of the held-out images, and of the
  // fitted ones that are `unlearnt`, which their features' net has not been trained on.
  HonestScores install(const TrainedModel& trained, const std::function<bool(int64_t)>& unlearnt) const;

 private:
  // Rough logits, and how far each image lies from the exemplars that are not left out with it.
  struct Scored {
    HonestScores scores;
    at::Tensor distances;
  };

  at::Tensor directions_for_look_alikes(const at::Tensor& standard) const;
  void choose_kernel(const at::Tensor& standard, Observer& observer);
  // The kernel values of standardised rows, which it scales in place; and their distances to the exemplars.
  std::pair<at::Tensor, at::Tensor> compare(const at::Tensor& rows) const;
  Calibration calibration_of(const HonestScores& rough) const;
  at::Tensor by_feature(const at::Tensor& by_part) const;

  const Labelling& task_;
  const Dataset& dataset_;
  std::vector<int64_t> fitted_, widths_;
  size_t first_source_parts_;
  bool balanced_;
  FoldMaker folds_;
  at::Tensor indicators_, mean_, scale_, directions_, exemplars_;
  LookAlikeLists look_alikes_;
  KernelSettings settings_;
  std::unique_ptr<Ridge> ridge_;
  Scored own_, held_out_;
};

}  // namespace imgnet
