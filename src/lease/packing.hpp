#pragma once

#include <optional>
#include <vector>

#include "lease/claim.hpp"

namespace interlock {

/// One item as a claim finds it.
struct Bin {
  const Item* item = nullptr;
  std::int64_t free = 0;
  bool idle = true;
  /// Lower is taken first. Within a rank, idle items come first and then the emptiest.
  int rank = 0;
};

/// Places each demand in a bin, starting on at most `may_open` idle ones.
std::optional<Shares> pack(const std::vector<std::int64_t>& demands, std::vector<Bin> bins,
                           std::size_t may_open);

/// Whether the demands fit a pool that nobody is using.
bool fits_idle_pool(const std::vector<std::int64_t>& demands, const Pool& pool);

}  // namespace interlock
