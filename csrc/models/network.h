#pragma once

#include <memory>
#include <string>

#include "models/layers.h"
#include "models/model.h"

namespace imgnet {

// One of imgnet's own classifiers: features, then a linear head that gives the class scores.
class Network : public Model {
 public:
  // In place of the classes, for a net that ends at its features.
  static constexpr int64_t no_head = -1;

  at::Tensor forward(const at::Tensor& images) override {
    return head_ != nullptr ? head_->project(features(images)) : features(images);
  }
  bool repeats_exactly() const override { return true; }
  // The head stays the model's own: `source` may have it in any shape, or lack it. It may have a partner too.
  NamedTensors starting_state(NamedTensors source) const override;
  at::Tensor features(const at::Tensor& images) override = 0;
  std::vector<int64_t> feature_widths() const override { return {head_->weight.size(1)}; }
  Layer* head() const override { return head_.get(); }

 protected:
  void add_head(const std::string& name, int64_t features, int64_t classes);

 private:
  std::string head_name_;
  std::shared_ptr<Layer> head_;
};

}  // namespace imgnet
