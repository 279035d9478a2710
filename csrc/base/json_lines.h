#pragma once

#include "base/csv.h"

namespace imgnet {

// A JSON object on each line, as a table whose header, in line 0, is their keys. A list becomes its items,
// between brackets and semicolons. An Error gives the cause alone.
CsvTable parse_json_lines(std::string_view text);

}  // namespace imgnet
