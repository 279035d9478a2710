#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

namespace imgnet {

struct Prediction {
  std::optional<std::string> label;  // none where a detector finds nothing, or there is an error
  float confidence = 0;
  std::vector<float> probabilities;         // in the order of the model's classes
  std::optional<std::array<float, 4>> box;  // a detector's x0, y0, x1 and y1, in the upright image's pixels
  std::string error;                        // why the file could not be read; else empty
};

}  // namespace imgnet
