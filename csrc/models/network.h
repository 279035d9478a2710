#pragma once

#include <memory>
#include <string>

#include "models/layers.h"
#include "models/model.h"

namespace imgnet {

// One of imgnet's own classifiers: features, then a linear head that gives the class scores.
class Network : public Model {
 public:
  at::Tensor forward(const at::Tensor& images) override { return head_->project(features(images)); }
  bool repeats_exactly() const override { return true; }
  // The head stays the model's own: `source` may have it in any shape, or lack it.
  NamedTensors starting_state(NamedTensors source) const override;
  at::Tensor features(const at::Tensor& images) override = 0;
  Layer* head() const override { return head_.get(); }

 protected:
  void add_head(const std::string& name, int64_t features, int64_t classes);

 private:
  std::string head_name_;
  std::shared_ptr<Layer> head_;
};

}  // namespace imgnet
