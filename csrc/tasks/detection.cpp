#include "tasks/detection.h"

#include <fmt/format.h>

#include "base/errors.h"
#include "data/manifest.h"

namespace imgnet {

// A detector may list classes that it has not seen.
void Detection::check_trainable(const Dataset& dataset) const {
  const int64_t training = std::ssize(dataset.indices(Split::train));
  if (training == 0) throw Error("{} has no training images.\n{}", dataset.name, layouts_understood);
  if (dataset.label_counts(Split::train).back() == training)
    throw Error("no training image in {} has a box.", dataset.name);
}

void Detection::check_classes(const std::vector<std::string>& classes, double /*threshold*/) const {
  if (classes.empty()) throw Error("it names no class.");
}

std::vector<std::string> Detection::cells(const Prediction& prediction, int decimals) const {
  std::vector<std::string> sides(4);
  for (int side = 0; prediction.box && side < 4; ++side)
    sides[side] = fmt::format("{:.{}f}", (*prediction.box)[side], decimals);
  return sides;
}

Json Detection::fields(const Prediction& prediction) const {
  const auto rounded = [](const Box& box) {
    Json sides;
    for (const float side : box) sides.push_back(std::round(10.0 * side) / 10);
    return sides;
  };
  Json objects = Json::array();
  for (const Object& object : prediction.objects)
    objects.push_back(
        {{"label", object.label}, {"confidence", object.confidence}, {"box", rounded(object.box)}});
  return {{"box", prediction.box ? rounded(*prediction.box) : Json()}, {"objects", objects}};
}

}  // namespace imgnet
