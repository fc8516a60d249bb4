#include "coordinator/start_order.hpp"

#include <algorithm>

#include "lease/ledger.hpp"
#include "plan/lanes.hpp"

namespace interlock {

void make_way_for_rivals(PlannedRun& run, const LockFolder& locks, const std::string& run_id) {
  if (!run.parallel() || run.request || run.slots() == 0 || !has_several_chains(run.plan)) {
    return;
  }
  const Ledger ledger(locks.runs());
  const Needs& own = ledger.board().runs.at(run_id).needs;
  const auto is_rival = [&](const auto& other) {
    return other.first != run_id && std::ranges::any_of(other.second.needs, [&](const auto& need) {
             return !need.second.front().shared && own.contains(need.first);
           });
  };
  if (std::ranges::any_of(ledger.board().runs, is_rival)) {
    // One lane more than slots keeps the slots busy when chains differ in length.
    order_chains_into_lanes(run.plan, static_cast<std::size_t>(run.slots()) + 1);
  }
}

std::vector<Micros> slot_priorities(const PlannedRun& run, const Durations& durations) {
  const auto& steps = run.plan.steps;
  if (!run.request || !run.parallel()) {
    return std::vector<Micros>(steps.size());
  }
  // Other runs are kept out until a chain ends, so one that has begun comes before all else.
  constexpr Micros kFirst = kNever / 2;
  auto priorities = urgencies(run.tree.graph, run.plan, durations);
  for (std::size_t at = 0; at < steps.size(); ++at) {
    if (run.test_of(steps[at]).last("COST") != nullptr) {
      const double own = steps[at].job->native.cost;
      priorities[at] = own > 0 ? kFirst / 2 + from_seconds(own) : -from_seconds(-own);
    }
    if (std::ranges::any_of(steps[at].after,
                            [&](std::size_t earlier) { return steps[earlier].keeps_claims(); })) {
      priorities[at] += kFirst;
    }
  }
  return priorities;
}

}  // namespace interlock
