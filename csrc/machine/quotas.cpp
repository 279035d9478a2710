#include "machine/quotas.h"

#include <algorithm>
#include <fstream>

namespace imgnet {
namespace {

// A container may see its own group as the top, so those that do not exist are harmless.
std::vector<fs::path> control_groups(const fs::path& root, const std::string& controller) {
  std::vector<fs::path> folders;
  std::ifstream lines(root / "proc/self/cgroup");
  for (std::string number, controllers, group; std::getline(lines, number, ':') &&
                                               std::getline(lines, controllers, ':') &&
                                               std::getline(lines, group);) {
    if (!controllers.empty() && ("," + controllers + ",").find("," + controller + ",") == std::string::npos)
      continue;
    folders.push_back(root / "sys/fs/cgroup" / (controllers.empty() ? "" : controller));
    for (const fs::path& part : fs::path(group).relative_path()) folders.push_back(folders.back() / part);
  }
  return folders;
}

}  // namespace

int64_t core_quota(const fs::path& root) {
  int64_t cores = INT64_MAX;
  for (const fs::path& group : control_groups(root, "cpu")) {
    int64_t quota = 0;
    int64_t period = 0;
    if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
      std::ifstream(group / "cpu.cfs_quota_us") >> quota;
      std::ifstream(group / "cpu.cfs_period_us") >> period;
    }
    if (quota > 0 && period > 0) cores = std::clamp<int64_t>(quota / period, 1, cores);
  }
  return cores;
}

int64_t memory_quota(const fs::path& root) {
  int64_t bytes = INT64_MAX;
  for (const fs::path& group : control_groups(root, "memory")) {
    for (const char* const file : {"memory.max", "memory.limit_in_bytes"}) {
      if (int64_t quota = 0; std::ifstream(group / file) >> quota) bytes = std::min(bytes, quota);
    }
  }
  return bytes;
}

}  // namespace imgnet
