#pragma once

#include <string>
#include <vector>

#include "base/clock.hpp"
#include "lease/run_lock.hpp"
#include "platform/process_search.hpp"

/// A heartbeat is a small file in the lock folder that says what a job's processes are doing. Waiters read
/// it to tell a busy job from a stuck one, and to find those processes if all of the run's supervisors are
/// killed. It is only advice, so nothing here throws if a file cannot be read or written.
namespace interlock {

/// Times are steady, and zero for none.
struct HeartbeatRecord {
  Micros active_at = 0;  ///< When the processes were last seen to do something
  Micros deadline = 0;   ///< When a timeout ends the job
  std::vector<ProcessToken> processes;
  bool operator==(const HeartbeatRecord&) const = default;
};

/// `owner` is a ticket's guardian, or another name that is unique within the run.
void write_heartbeat(const RunAddress& run, const std::string& owner, const HeartbeatRecord& record);
/// Empty if there is none from this boot.
HeartbeatRecord read_heartbeat(const RunAddress& run, const std::string& owner);
/// The latest times and all the processes in the run's heartbeats.
HeartbeatRecord read_all_heartbeats(const RunAddress& run);

/// Keeps the heartbeat of one process tree. It writes only when something has changed. The file outlives
/// this object, and goes with the run's other files.
class Heartbeat {
 public:
  /// For the tickets whose guardian is `guardian`. It samples `root`, unless that is this process, and all
  /// beneath it. A process that it has seen once stays in the sample if its parent ends.
  /// With `under_lease` false the file names no process, so none of them keeps a dead run's leases.
  Heartbeat(RunAddress run, std::string guardian, ProcessToken root, bool under_lease = true);

  /// Samples the tree if that is due, and returns when it is next due. The first time is half a second
  /// after construction, so a short job costs nothing.
  Micros beat();
  void beat_now();

  /// For what a sample cannot see, such as output or a process that came and went.
  void note_activity() { active_ = true; }
  /// kNever for none.
  void set_deadline(Micros deadline) { deadline_ = deadline == kNever ? 0 : deadline; }

  /// Removes the file. Call it once the tree is empty.
  void remove() const;

 private:
  RunAddress run_;
  std::string guardian_;
  ProcessToken root_;
  bool under_lease_;

  Micros due_;
  Micros deadline_ = 0;
  bool active_ = false;
  std::vector<ProcessSample> sample_;
  HeartbeatRecord written_;
};

}  // namespace interlock
