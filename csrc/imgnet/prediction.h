#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

namespace imgnet {

struct Object {
  std::string label;
  float confidence = 0;
  std::array<float, 4> box{};  // x0, y0, x1 and y1, in the upright image's pixels
};

struct Prediction {
  std::optional<std::string> label;  // none where a detector finds nothing, or there is an error
  float confidence = 0;
  std::vector<float> probabilities;         // in the order of the model's classes
  std::optional<std::array<float, 4>> box;  // that of the surest object
  std::string error;                        // why the file could not be read; else empty
  std::vector<Object> objects = {};         // a detector's, the surest first
  std::vector<std::string> tags = {};       // of a model that gives several labels, the surest first
  std::optional<bool> familiar =
      {};  // false if it is unlike all training images; none if the model cannot tell
};

}  // namespace imgnet
