#include "base/recipes.h"

namespace imgnet {

Options built_in_recipe(const std::string& name) {
  static const Json recipes{{"fast", Json::parse(
#include "fast_json.inc"
                                         )},
                            {"detect", Json::parse(
#include "detect_json.inc"
                                           )},
                            {"transfer", Json::parse(
#include "transfer_json.inc"
                                             )}};
  return Options(recipes.at(name));
}

}  // namespace imgnet
