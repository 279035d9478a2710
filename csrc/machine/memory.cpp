#include "machine/memory.h"

#include <c10/util/Exception.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>

#include <algorithm>

#include "machine/quotas.h"

namespace imgnet {

int64_t memory_limit() {
  struct sysinfo machine{};
  sysinfo(&machine);
  uint64_t limit = (machine.totalram + machine.totalswap) * machine.mem_unit;
  limit = std::min<uint64_t>(limit, memory_quota());
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit cap{}; getrlimit(resource, &cap) == 0) limit = std::min<uint64_t>(limit, cap.rlim_cur);
  }
  return static_cast<int64_t>(limit);
}

std::string explain(const std::exception& error) {
  const auto* const torch_error = dynamic_cast<const c10::Error*>(&error);
  const std::string text = torch_error != nullptr ? torch_error->what_without_backtrace() : error.what();
  const bool exhausted = dynamic_cast<const std::bad_alloc*>(&error) != nullptr ||
                         text.find("DefaultCPUAllocator") != std::string::npos;
  return exhausted ? "there is not enough memory.\nLower size or batch_size, or allow the process more."
                   : text;
}

}  // namespace imgnet
