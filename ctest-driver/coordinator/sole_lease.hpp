#pragma once

#include <functional>
#include <optional>
#include <string>

#include "lease/lessee.hpp"
#include "model/settings.hpp"

namespace interlock {

struct SoleLease {
  TicketId ticket = 0;
  std::optional<std::vector<Shares>> shares;  ///< Set if it was granted
  std::string expired_because;                ///< Set if the wait expired
};

/// Waits for a run's only ticket, until it is granted, the wait expires or `interrupt` becomes readable.
SoleLease wait_for_sole_lease(Lessee& lessee, Ticket ticket, const QueueLimits& limits,
                              const Handle& interrupt,
                              const std::function<void(const std::string&)>& announce);

}  // namespace interlock
