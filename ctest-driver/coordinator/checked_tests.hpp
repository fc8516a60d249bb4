#pragma once

#include <functional>
#include <set>

#include "lease/heartbeat.hpp"
#include "model/planned_run.hpp"

namespace interlock {

/// The processes of a memory check's tests. CTest starts them, so Interlock never ends them: it can only
/// tell by their environment which test each belongs to, and decide which of them keep the leases.
class CheckedTests {
 public:
  CheckedTests(const PlannedRun& run, std::string run_id, ProcessToken ctest);

  /// The NAME=value entries that mark this test's processes.
  Strings variables_for(const Step& step) const;

  /// Begins the heartbeat, which also makes ctest keep the leases if this process is killed.
  void start(const RunAddress& address);
  bool has_started() const { return heartbeat_.has_value(); }
  /// Returns when it is next due.
  Micros beat();

  /// For when ctest was killed: the processes of the tests that are not among the `finished` steps.
  std::vector<ProcessId> still_running(const std::set<std::size_t>& finished) const;
  /// The leftovers of tests that have an Interlock claim.
  std::vector<ProcessId> left_on_claims() const;

  /// Makes these and their descendants the run's only survivors. Anything else may be a daemon that never
  /// ends.
  void keep_leases_for(const RunAddress& address, const std::vector<ProcessId>& survivors) const;

 private:
  std::vector<ProcessId> processes_of(const std::function<bool(std::size_t step)>& wanted) const;
  bool is_inside_a_timeout() const;

  const PlannedRun& run_;
  const std::string run_id_;
  const ProcessToken ctest_;
  std::vector<bool> has_timeout_;  ///< By step
  std::optional<Heartbeat> heartbeat_;
  Micros next_beat_ = kNever;
  std::vector<ProcessSample> beneath_ctest_;  ///< At the last beat, for tests that drop their environment
};

/// Whether what the test leaves running keeps its claims.
bool leftovers_keep_claims(const Step& step);

}  // namespace interlock
