#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <map>

#include "base/json.h"

namespace imgnet {

// With fewer validation images than this, whatever they would choose is mostly luck.
inline constexpr int64_t fewest_to_choose_by = 20;

struct Metrics {
  double accuracy = 0;
  double balanced_accuracy = 0;  // the mean recall of the classes present
  double loss = 0;
  int64_t count = 0;
  std::map<std::string, double> more = {};  // the task's own, from 0 to 1

  // Of several objects an image, where the share of faultless images says little.
  bool is_of_objects() const { return more.contains("map50") && !more.contains("mean_iou"); }

  // The greater, the better the epoch.
  std::pair<double, double> merit() const;
};
void to_json(nlohmann::json& json, const Metrics& metrics);
void from_json(const nlohmann::json& json, Metrics& metrics);

// How often each label is true, chosen, and both. Every figure about classes comes from here.
class Tally {
 public:
  Tally(const at::Tensor& chosen, const at::Tensor& labels);

  Metrics metrics(const at::Tensor& mean_loss) const;
  // `majority`, the accuracy of always guessing the commonest class, and `recall` by name. A label past the
  // classes has an empty name.
  Json by_class(const std::vector<std::string>& classes) const;
  // All that a report shows: each label's counts, precision, recall and F1, and the score that leads, with
  // its 95% range for that many independent images.
  Json in_full(int64_t independent) const;

 private:
  double accuracy() const;
  double balanced_accuracy() const;
  double majority() const;

  at::Tensor count_, chosen_, right_;
};

// Whether accuracy would mislead, given the share of the commonest of that many classes.
inline bool is_unbalanced(double majority, size_t classes) {
  return majority * static_cast<double>(classes) >= 1.2;
}

// For each tenth of confidence that has any predictions: their mean `confidence`, `accuracy` and `count`. And
// `gap`, by how much confidence is off on average.
Json calibration_table(const at::Tensor& confidences, const at::Tensor& right);

}  // namespace imgnet
