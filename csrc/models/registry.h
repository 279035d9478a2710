#pragma once

#include <memory>

#include "base/options.h"
#include "image/shape.h"
#include "models/model.h"

namespace imgnet {

// The model that the `model` option names, without weights.
std::shared_ptr<Model> make_model(const Options& options, ImageShape input, int64_t classes);

// The options that make_model reads for that model: what a model file must record.
Json architecture_of(const Options& options);

// When size is auto, the model takes the images' own side within this range.
std::pair<int64_t, int64_t> usual_sides(const Options& options);

// The sides of which the model reads every pixel. At others, its strides and pools round down.
struct WholeSides {
  int64_t least = 1, step = 1;

  int64_t nearest(int64_t side) const {
    return least + std::max<int64_t>(0, side - least + step / 2) / step * step;
  }
};
WholeSides whole_sides(const Options& options);

// Whether the model finds a box as well as a class.
bool is_detector(const Options& options);

// Whether a run first fits a head on pretrained features. `weights` must be resolved.
bool begins_with_head(const Options& options);

// The classifiers that start from pretrained weights, with those weights' names on the Hugging Face hub.
const std::map<std::string, std::string>& usual_weights();

}  // namespace imgnet
