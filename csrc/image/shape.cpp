#include "image/shape.h"

#include "base/options.h"

namespace imgnet {

Json format_to_json(const PixelFormat& format) {
  const auto& [shape, range, coarse_jpeg] = format;
  Json json{{"channels", shape.channels}, {"height", shape.height}, {"width", shape.width}};
  if (!range.empty()) json["range"] = {range.low, range.high};
  if (coarse_jpeg) json["coarse_jpeg"] = true;
  return json;
}

PixelFormat format_from_json(const Json& json) {
  const Options checked(
      Json{{"size", {json.at("height"), json.at("width")}}, {"channels", json.at("channels")}});
  const Json range = json.value("range", Json{0, 0});
  return {{checked.integer("channels"), json["height"], json["width"]},
          {range.at(0), range.at(1)},
          json.value("coarse_jpeg", false)};
}

}  // namespace imgnet
