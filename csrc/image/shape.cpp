#include "image/shape.h"

#include "base/options.h"

namespace imgnet {

Json shape_to_json(ImageShape shape) {
  return {{"channels", shape.channels}, {"height", shape.height}, {"width", shape.width}};
}

ImageShape shape_from_json(const Json& json) {
  const Options checked(
      Json{{"size", {json.at("height"), json.at("width")}}, {"channels", json.at("channels")}});
  return {checked.integer("channels"), json["height"], json["width"]};
}

}  // namespace imgnet
