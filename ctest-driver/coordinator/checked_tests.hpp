#pragma once

#include <map>

#include "lease/heartbeat.hpp"
#include "model/planned_run.hpp"

namespace interlock {

/// The processes of a memory check's tests. CTest starts them, so Interlock never ends them: it can only
/// tell by their environment which test each belongs to.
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

  /// Searches the machine. The result is by step.
  std::map<std::size_t, std::vector<ProcessId>> find_processes() const;
  /// At the last beat, for tests that drop their environment.
  const std::vector<ProcessSample>& last_seen_beneath_ctest() const { return beneath_ctest_; }

 private:
  bool is_inside_a_timeout() const;

  const PlannedRun& run_;
  const std::string run_id_;
  const ProcessToken ctest_;
  std::vector<bool> has_timeout_;  ///< By step
  std::optional<Heartbeat> heartbeat_;
  Micros next_beat_ = kNever;
  std::vector<ProcessSample> beneath_ctest_;
};

/// As with any hold, the gates and the machine's slots go when the check ends.
bool may_outlast_check(const EffectiveClaim& claim);

/// One claim on all of each resource, since CTest alone decides which item a test uses.
std::vector<EffectiveClaim> as_whole_resources(const std::vector<EffectiveClaim>& claims);

}  // namespace interlock
