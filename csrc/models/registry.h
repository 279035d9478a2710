#pragma once

#include <map>
#include <memory>

#include <optional>
#include "base/options.h"
#include "image/shape.h"
#include "models/model.h"

namespace imgnet {

// The sides of which a model reads every pixel. At others, its strides and pools round down.
struct WholeSides {
  int64_t least = 1, step = 1;
  bool blind_elsewhere = false;  // rather than seeing the edge less well

  int64_t nearest(int64_t side) const {
    return least + std::max<int64_t>(0, side - least + step / 2) / step * step;
  }
};

// How a pretrained net is fine-tuned.
struct Tuning {
  double rate = 2e-4;
  double worth_it_below = 1;  // the head's score, where a CPU has been given no time for it
};

// What a detector of several objects costs on two cores with bf16, in seconds for each cell of 16 x 16
// pixels: to train on, and to pass through the frozen nets whose maps can be cached.
struct DetectorCost {
  double trained, frozen = 0;
  int64_t cached_values = 0;
};

// All that the rest of imgnet knows of a model.
struct ModelKind {
  // Null for a torch.nn.Module, which the user brings.
  std::function<std::shared_ptr<Model>(const Options&, ImageShape, int64_t classes)> make;
  std::pair<int64_t, int64_t> sides;  // when size is auto, it takes the images' own side within this range
  WholeSides whole = {};
  std::vector<std::string> tasks = {"classify", "tag"};  // the usual one first
  std::string recipe = {};                               // the one that it brings
  std::string usual_weights = {};                        // their name on the Hugging Face hub
  std::string backbone = {};            // the model that it is built on, whose weights it takes
  std::vector<std::string> views = {};  // that it can average, besides the single one
  bool calibrates = true;
  std::string stronger = {};  // the backbone that the ladder tries after it
  Tuning tuning = {};
  int64_t crop = 160;  // the side at which it reads what a detector's box holds
  std::optional<DetectorCost> finds_several = {};
};

// By the names that the `model` option takes.
const std::map<std::string, ModelKind>& model_kinds();
// Where the ladder starts, and so what `auto` stands for until it has climbed.
inline constexpr const char* first_backbone = "mobilenetv3";
const ModelKind& kind_named(const std::string& name);
const ModelKind& kind_of(const Options& options);

// Makes one of timm's models by its name, without a head. Only Python can provide that.
using TimmMaker = std::function<std::shared_ptr<Model>(const std::string& name, ImageShape input)>;
void provide_timm_models(TimmMaker maker);
void check_timm_at_hand(const Options& options);

// Throws for a model whose code only the user has.
void check_built_in(const Options& options);

// Without weights.
std::shared_ptr<Model> make_model(const Options& options, ImageShape input, int64_t classes);

// The options that make_model reads for that model: what a model file must record.
Json architecture_of(const Options& options);

// The hub's names of all the models' usual weights.
std::vector<std::string> usual_weights();

}  // namespace imgnet
