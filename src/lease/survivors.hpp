#pragma once

#include <vector>

#include "lease/board.hpp"
#include "lease/heartbeat.hpp"
#include "platform/poller.hpp"

/// A survivor is a process of a job that is still running after all of its run's supervisors have died.
/// The run's leases stay until the last survivor has ended. Nobody kills them: no live run started them.
namespace interlock {

/// The processes that have the run's id in their environment or are named in its heartbeats, and their
/// descendants, in order of id. Both sources are needed: a heartbeat lags by half a second, and an
/// environment can be overwritten, dropped or closed to other users.
///
/// This process is left out with its ancestors and descendants, so that a run never waits for itself. Other
/// process-id namespaces may be out of sight.
std::vector<ProcessId> find_survivors(const RunAddress& run);

/// From the steady time `from` on, these and their descendants are the only ones of the run's present
/// processes that would keep its leases. It replaces the heartbeat of `owner`.
void set_survivors(const RunAddress& run, const std::string& owner,
                   const std::vector<ProcessToken>& processes, Micros from);

/// The processes for which a live run's ticket is a hold for leftovers; none for any other ticket.
std::vector<ProcessId> find_leftovers(const RunAddress& run, const Ticket& ticket);

/// Follows the survivors of one dead run.
class SurvivorWatch {
 public:
  /// `starter`, the process that the user started, is left out as this one is.
  SurvivorWatch(RunAddress run, ProcessToken starter) : run_(std::move(run)), starter_(std::move(starter)) {}

  /// Looks again, and says whether any remain. It searches the whole machine only the first time, and
  /// when all that it knew of have ended.
  bool refresh();
  Micros refreshed_at() const { return refreshed_at_; }

  std::vector<ProcessId> ids() const;
  /// Grows with each refresh() that finds that they have used the processor, that one came or went, or that
  /// some count only for a time.
  std::uint64_t progress() const { return progress_; }

  /// Adds what tells of a survivor's end, and returns the steady time by which refresh() is due regardless.
  Micros watch(Poller& poller) const;
  /// Whether refresh() is due after that wait.
  bool is_due(const Poller& poller) const;

 private:
  RunAddress run_;
  ProcessToken starter_;
  std::vector<ProcessSample> survivors_;
  Handle one_ended_;  ///< All have to end, so watching one at a time is enough
  Micros refreshed_at_ = 0;
  std::uint64_t progress_ = 0;
};

}  // namespace interlock
