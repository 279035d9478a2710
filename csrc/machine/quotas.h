#pragma once

#include <cstdint>

#include "base/files.h"

// The tightest limits of this process's control groups and those above them, in version 1 or 2. INT64_MAX is
// none. `root` holds proc and sys.
namespace imgnet {

int64_t core_quota(const fs::path& root = "/");
int64_t memory_quota(const fs::path& root = "/");

}  // namespace imgnet
