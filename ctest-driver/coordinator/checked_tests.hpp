#pragma once

#include <map>
#include <optional>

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

  /// For a process that was seen beneath ctest, but never with a test's environment.
  static constexpr std::size_t kUnknownStep = SIZE_MAX;
  /// By step. A process that has been seen once stays, whatever becomes of its parent or its environment.
  using Processes = std::map<std::size_t, std::vector<ProcessSample>>;
  const Processes& processes() const { return processes_; }

  /// Samples those processes and their descendants again, and says whether any step's have all ended.
  bool follow();
  /// Adds those that a search of the machine finds.
  void search();

 private:
  std::optional<std::size_t> step_marked_in(const Strings& environment) const;
  void look_beneath_ctest();

  const PlannedRun& run_;
  const std::string run_id_;
  const ProcessToken ctest_;
  std::vector<bool> has_timeout_;  ///< By step
  std::optional<Heartbeat> heartbeat_;
  Micros next_beat_ = kNever;
  Processes processes_;
};

/// As with any hold, the gates and the machine's slots go when the check ends.
bool may_outlast_check(const EffectiveClaim& claim);

/// One claim on all of each resource, since CTest alone decides which item a test uses.
std::vector<EffectiveClaim> as_whole_resources(const std::vector<EffectiveClaim>& claims);

}  // namespace interlock
