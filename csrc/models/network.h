#pragma once

#include <memory>
#include <string>

#include "models/layers.h"
#include "models/model.h"

namespace imgnet {

// One of imgnet's own models: features, then a linear head that gives the class scores.
class Network : public Model {
 public:
  at::Tensor forward(const at::Tensor& images) override { return head_->project(features(images)); }
  bool repeats_exactly() const override { return true; }

  // A row for each image.
  virtual at::Tensor features(const at::Tensor& images) = 0;
  // Keeps the first stages as they are in training, if the model has stages.
  virtual void freeze(int64_t /*stages*/) {}

  Layer& head() const { return *head_; }
  // Loads all but the head, which `source` may have in any shape, or lack.
  void load_body(const NamedTensors& source) const { load_state(as_own_state(source)); }
  void check_body(const NamedTensors& source) const { check_tensors(as_own_state(source), state()); }
  void scale_scores(double factor) const;

 protected:
  void add_head(const std::string& name, int64_t features, int64_t classes);

  // As register_module, with dots in the name for the modules between.
  template <typename Part>
  std::shared_ptr<Part> add(const std::string& path, std::shared_ptr<Part> part) {
    const size_t dot = path.rfind('.');
    return (dot == std::string::npos ? *this : module_at(path.substr(0, dot)))
        .register_module(path.substr(dot + 1), std::move(part));
  }

 private:
  NamedTensors as_own_state(NamedTensors source) const;
  torch::nn::Module& module_at(const std::string& path);

  std::string head_name_;
  std::shared_ptr<Layer> head_;
  std::map<std::string, std::shared_ptr<torch::nn::Module>> containers_;
};

}  // namespace imgnet
