#include "coordinator/sole_lease.hpp"

#include "lease/wait_clock.hpp"

namespace interlock {

SoleLease wait_for_sole_lease(Lessee& lessee, Ticket ticket, const QueueLimits& limits,
                              const Handle& interrupt,
                              const std::function<void(const std::string&)>& announce) {
  const std::string guardian = ticket.guardian;
  SoleLease lease{ticket.id = 1};
  lessee.request(std::move(ticket));
  WaitClock clock(steady_now(), limits.bound ? std::optional(steady_now() + *limits.bound) : std::nullopt,
                  limits.stall);
  for (bool looked_twice = false; !(lease.shares = lessee.take(lease.ticket, guardian, 0));) {
    const auto blockage = lessee.blockage_of(lease.ticket);
    if (!blockage) {
      continue;
    }
    clock.observe(*blockage, steady_now());
    if (clock.take_announcement(steady_now())) {
      announce("interlock: waiting for " + printable(blockage_text(*blockage)) + "\n");
    }
    if (clock.expired(steady_now())) {
      if (std::exchange(looked_twice, true)) {
        lease.expired_because = clock.expiry_text(*blockage);
        break;
      }
      lessee.clear_the_way();
      continue;
    }
    Poller poller;
    poller.add(interrupt);
    poller.wait(std::min(lessee.watch(poller), clock.due()) - steady_now());
    if (poller.ready(interrupt)) {
      break;
    }
    lessee.sync(poller);
  }
  return lease;
}

}  // namespace interlock
