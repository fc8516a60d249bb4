#pragma once

#include <set>

#include "coordinator/checked_tests.hpp"
#include "platform/poller.hpp"

namespace interlock {

/// What a memory check's tests still have running once ctest is done with them, and what that keeps of the
/// check's lease. CTest started these processes, so Interlock can only wait for them.
class CheckedLeftovers {
 public:
  /// The `unfinished` steps may have been running when ctest died. After `patience`, the leftovers of the
  /// others keep only Interlock claims: they may be daemons that never end.
  CheckedLeftovers(const Plan& plan, const CheckedTests& tests, std::set<std::size_t> unfinished,
                   Micros patience);

  void refresh();
  /// Adds what tells of a process's end, and returns the steady time by which refresh() is due regardless.
  Micros watch(Poller& poller) const;

  bool empty() const { return by_step_.empty(); }
  /// While there is one, the whole lease stays.
  bool has_running_test() const;
  std::vector<EffectiveClaim> claims() const;
  std::vector<ProcessId> ids() const;
  /// Waiters do not give up while these processes work, nor before the patience has run out.
  const HeartbeatRecord& heartbeat() const { return heartbeat_; }

 private:
  void search();
  std::vector<EffectiveClaim> claims_of(std::size_t step) const;

  const Plan& plan_;
  const CheckedTests& tests_;
  const std::set<std::size_t> unfinished_;
  const Micros patience_ends_;
  Micros refreshed_at_ = 0;
  std::map<std::size_t, std::vector<ProcessSample>> by_step_;
  Handle one_ended_;
  HeartbeatRecord heartbeat_;
};

}  // namespace interlock
