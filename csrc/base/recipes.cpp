#include "base/recipes.h"

namespace imgnet {

Options built_in_recipe(const std::string& name) {
  static const Json recipes = Json::parse(
#include "recipes_json.inc"
  );
  return Options(recipes.at(name));
}

}  // namespace imgnet
