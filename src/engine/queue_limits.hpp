#pragma once

#include <optional>

#include "lease/wait_clock.hpp"

namespace interlock {

struct QueueLimits {
  std::optional<Micros> bound;        ///< The longest that any job may wait
  Micros stall = kDefaultStallLimit;  ///< Without a bound, how long it may wait while nothing progresses
};

}  // namespace interlock
