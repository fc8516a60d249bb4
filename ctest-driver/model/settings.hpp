#pragma once

#include <optional>
#include <string>

#include "base/clock.hpp"

/// The environment variables that users set to tune a run. A malformed one is a UsageError.
namespace interlock {

bool interlock_is_disabled();

struct QueueLimits {
  std::optional<Micros> bound;  ///< --queue-timeout, or else INTERLOCK_QUEUE_TIMEOUT
  Micros stall = 0;             ///< INTERLOCK_STALL_TIMEOUT, or else 300 s
};

QueueLimits read_queue_limits(std::optional<Micros> option);

}  // namespace interlock
