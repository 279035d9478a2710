#pragma once

#include "tasks/task.h"

namespace imgnet {

// Finding objects, however many: what is common to the detectors' tasks.
class Detection : public Task {
 public:
  std::string name() const override { return "detect"; }
  bool finds_objects() const override { return true; }
  void check_trainable(const Dataset& dataset) const override;
  void check_classes(const std::vector<std::string>& classes, double threshold) const override;
  std::vector<std::string> columns() const override { return {"x0", "y0", "x1", "y1"}; }
  std::vector<std::string> cells(const Prediction& prediction, int decimals) const override;
  Json fields(const Prediction& prediction) const override;
};

}  // namespace imgnet
