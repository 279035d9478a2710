#pragma once

#include <torch/nn/module.h>

#include <cstdint>
#include <map>
#include <string>

namespace imgnet {

using NamedTensors = std::map<std::string, at::Tensor>;

// Throws unless the names and shapes all match.
void check_tensors(const NamedTensors& source, const NamedTensors& own);

// Copies each tensor of `source` into its namesake. Where check_tensors would throw, copies nothing.
void copy_tensors(const NamedTensors& source, const NamedTensors& own);

// Those whose names begin with `prefix`, without it.
NamedTensors tensors_under(const NamedTensors& tensors, const std::string& prefix);

// Before the names of a partner's tensors, in starting weights too.
inline constexpr const char* partner_prefix = "partner.";

// What a model makes of a training batch. Its task knows which parts to expect.
struct Outputs {
  at::Tensor scores = {};      // images or regions x classes, or images x cells x classes
  at::Tensor boxes = {};       // images x cells x 4
  at::Tensor objectness = {};  // images x cells: the logit of an object's middle being there
  at::Tensor centres = {};     // cells x 2
};

// What prediction gives.
struct Answers {
  at::Tensor scores;
  at::Tensor familiar = {};  // a bool for each image; undefined if the model cannot tell
};

class Familiarity;
class Layer;
class Model;
class Readout;

// A net whose features a head reads. A frozen one names its weights.
struct FeatureSource {
  std::shared_ptr<Model> net;
  std::string weights = {};
};

// What imgnet's own CPU kernels offer a model. With `bf16` and `any`, bf16 stays in them even where ATen has
// AMX.
enum class CpuKernels : uint8_t { none, fp32, bf16, any, any_but_amx };

// A network that the loop can train. A new one holds no weights until initialize() or load_state().
class Model : public torch::nn::Module {
 public:
  // Float N x C x H x W images to N x classes scores, whose softmax is the probabilities.
  virtual at::Tensor forward(const at::Tensor& images) = 0;
  // For the task's loss. `extras` are what the task has added to the batch.
  virtual Outputs training_outputs(const at::Tensor& images, const std::vector<at::Tensor>& /*extras*/) {
    return {forward(images)};
  }
  // The scores that prediction gives, which may join several views of each image.
  virtual at::Tensor predict(const at::Tensor& images) { return forward(images); }
  virtual Answers answer(const at::Tensor& images) { return {predict(images)}; }
  // As the option of that name.
  virtual std::string views() const { return "single"; }
  // The scores, and a map of N x C x H x W that their gradient reaches, to show where the model looks: its
  // last map of features or, by default, the images.
  virtual std::pair<at::Tensor, at::Tensor> trace(const at::Tensor& images) {
    const at::Tensor map = images.detach().requires_grad_();
    return {forward(map), map};
  }

  // What the model looks at to name the things in `boxes`, and a row of features for each of those.
  virtual at::Tensor subjects(const at::Tensor& images, const at::Tensor& /*boxes*/) const { return images; }
  virtual at::Tensor features(const at::Tensor& subjects);
  at::Tensor features_over_views(const at::Tensor& images);
  // A row for each image, whose direction says what it shows.
  virtual at::Tensor embed(const at::Tensor& images) { return features_over_views(images); }
  // The nets whose features, side by side, are this one's; and the widths of a net's parts, such as stages.
  virtual std::vector<FeatureSource> feature_sources();
  virtual std::vector<int64_t> feature_widths() const { return {}; }
  // What turns features into class scores, and what judges them as familiar or not. Null where there is none.
  virtual Layer* head() const { return nullptr; }
  virtual Readout* readout() const { return nullptr; }
  virtual Familiarity* familiarity() const { return nullptr; }

  // Sets what depends on the data, from a sample of training images, before the first step.
  virtual void adapt_to(const at::Tensor& /*images*/) {}
  // Lets training keep that much of what frozen nets make of its images, in 16 bits if it may be `rounded`.
  virtual void cache_frozen_maps(int64_t /*bytes*/, bool /*rounded*/) {}

  // Whether training may change that tensor, though it has no gradient.
  virtual bool may_change(const std::string& /*name*/) const { return true; }

  // Fixes the random draws of the next forward pass.
  virtual void reseed(uint64_t /*seed*/) {}
  // Whether every step runs the same operators, with no random draws, so that a GPU can replay it.
  virtual bool repeats_exactly() const { return false; }
  virtual CpuKernels cpu_kernels() const { return CpuKernels::none; }

  // Parameters and buffers, by their names in PyTorch; they are the model's own, not copies.
  virtual NamedTensors state() const;
  NamedTensors copy_of_state() const;
  void load_state(const NamedTensors& source) const { copy_tensors(source, state()); }
  // `scheme` is the init option.
  virtual void initialize(const std::string& scheme, uint64_t seed);
  // What load_state should get, to start from pretrained weights.
  virtual NamedTensors starting_state(NamedTensors source) const { return source; }
  // What a later run gets as its pretrained weights.
  virtual NamedTensors reusable_state() const { return state(); }
  // Keeps the first stages as they are in training, if the model has stages.
  virtual void freeze(int64_t /*stages*/) {}

 protected:
  // As register_module, with dots in the name for the modules between.
  template <typename Part>
  std::shared_ptr<Part> add(const std::string& path, std::shared_ptr<Part> part) {
    const size_t dot = path.rfind('.');
    return (dot == std::string::npos ? *this : module_at(path.substr(0, dot)))
        .register_module(path.substr(dot + 1), std::move(part));
  }

 private:
  torch::nn::Module& module_at(const std::string& path);

  std::map<std::string, std::shared_ptr<torch::nn::Module>> containers_;
};

}  // namespace imgnet
