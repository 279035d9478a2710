#pragma once

#include <string>

#include "base/options.h"

namespace imgnet {

// The recipes that the core knows, since some models need them; CMakeLists.txt lists them.
Options built_in_recipe(const std::string& name);

}  // namespace imgnet
