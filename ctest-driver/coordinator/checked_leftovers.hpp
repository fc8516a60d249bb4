#pragma once

#include "coordinator/checked_tests.hpp"
#include "platform/poller.hpp"

namespace interlock {

/// What a memory check's tests still have running once ctest is done with them, and what that keeps of the
/// check's lease. CTest started these processes, so Interlock can only wait for them.
class CheckedLeftovers {
 public:
  /// After `patience` they keep only Interlock claims, since they may be daemons that never end.
  CheckedLeftovers(const Plan& plan, CheckedTests& tests, Micros patience);

  void refresh();
  void lose_patience() { patience_ends_ = 0; }
  /// Adds what tells of a process's end, and returns the steady time by which refresh() is due regardless.
  Micros watch(Poller& poller) const;

  /// Empty once nothing is kept.
  const std::vector<EffectiveClaim>& claims() const { return claims_; }
  /// It names the processes that keep them. Waiters do not give up while those work, nor before the patience
  /// has run out.
  const HeartbeatRecord& heartbeat() const { return heartbeat_; }
  std::vector<ProcessId> ids() const { return ids_in(keepers_); }
  /// Those of them that keep Interlock claims.
  std::vector<ProcessToken> on_interlock_claims() const;

 private:
  std::vector<EffectiveClaim> claims_of(std::size_t step, bool is_patient) const;

  const Plan& plan_;
  CheckedTests& tests_;
  Micros patience_ends_;
  Micros refreshed_at_ = 0;
  std::vector<EffectiveClaim> claims_;
  std::vector<ProcessSample> keepers_;
  Handle one_ended_;
  HeartbeatRecord heartbeat_;
};

}  // namespace interlock
