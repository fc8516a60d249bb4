#pragma once

#include <set>

#include "coordinator/checked_tests.hpp"
#include "platform/poller.hpp"

namespace interlock {

/// What a memory check's tests still have running once ctest is done with them, and what that keeps of the
/// check's lease. CTest started these processes, so Interlock can only wait for them.
class CheckedLeftovers {
 public:
  /// The `unfinished` steps, which a killed ctest left running, keep all of their claims. After `patience`
  /// the others keep only Interlock claims, since their processes may be daemons that never end.
  CheckedLeftovers(const Plan& plan, CheckedTests& tests, std::set<std::size_t> unfinished, Micros patience);

  void refresh();
  /// Adds what tells of a process's end, and returns the steady time by which refresh() is due regardless.
  Micros watch(Poller& poller) const;

  /// Empty once nothing is kept.
  const std::vector<EffectiveClaim>& claims() const { return claims_; }
  /// It names the processes that keep them. Waiters do not give up while those work, nor before the patience
  /// has run out.
  const HeartbeatRecord& heartbeat() const { return heartbeat_; }
  std::vector<ProcessId> ids() const { return ids_in(keepers_); }
  /// Those of them that keep claims after the patience has run out.
  std::vector<ProcessToken> lasting_keepers() const;

 private:
  std::vector<EffectiveClaim> claims_of(std::size_t step, bool is_patient) const;
  void add_claims(const Step& test, bool is_unfinished, bool is_patient,
                  std::vector<EffectiveClaim>& claims) const;

  const Plan& plan_;
  CheckedTests& tests_;
  const std::set<std::size_t> unfinished_;
  const Micros patience_ends_;
  Micros refreshed_at_ = 0;
  std::vector<EffectiveClaim> claims_;
  std::vector<ProcessSample> keepers_;
  Handle one_ended_;
  HeartbeatRecord heartbeat_;
};

}  // namespace interlock
