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

// The image side that the model takes when size is auto.
int64_t usual_side(const Options& options);

}  // namespace imgnet
