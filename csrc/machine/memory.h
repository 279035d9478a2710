#pragma once

#include <cstdint>
#include <exception>
#include <string>

namespace imgnet {

// The most memory that this process could have, in bytes.
int64_t memory_limit();

// A failure in the user's words: an allocator's own are of no use to them.
std::string explain(const std::exception& error);

}  // namespace imgnet
