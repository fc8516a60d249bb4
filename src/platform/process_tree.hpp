#pragma once

#include <optional>
#include <string>
#include <vector>

#include "platform/group_anchor.hpp"
#include "platform/process_identity.hpp"

namespace interlock {

struct TreeUsage {
  std::int64_t cpu_microseconds = 0;
  /// Resident memory: the most that one member had, or that measure() found all of them to have together.
  std::int64_t peak_memory_bytes = 0;
};

struct TreeMember {
  ProcessId id = 0;
  std::string program;  ///< The name of its file
};

/// Everything that this process starts and all that descends from it, however it detaches itself.
/// A process has at most one, made before any thread. Nothing outside it is ever signalled.
class ProcessTree {
 public:
  ProcessTree();

  /// Becomes readable when a member may have ended; then call reap().
  const Handle& handle() const { return changed_; }

  /// Starts the main process. Throws std::system_error if the program cannot be run.
  void start(const Spawn& request);
  /// Makes a child that this process has just started the main process.
  void follow(ProcessId child);
  /// Starts a second process whose status is wanted, such as a readiness check.
  void start_check(const Spawn& request);

  /// Puts a GroupAnchor in the process group of `member`, unless the tree has one. It is not a member.
  void anchor_group_of(ProcessId member) {
    if (!anchor_) {
      anchor_.emplace(member);
    }
  }
  /// For a process that is about to exit and leave members running. See ~GroupAnchor().
  void leave_session() {
    anchor_group_of(own_process());
    anchor_.reset();
  }

  /// Collects the members that have ended, and says whether any remain.
  bool reap();

  /// Set by reap(), and cleared by the next start.
  const std::optional<ExitStatus>& main_status() const { return main_status_; }
  const std::optional<ExitStatus>& check_status() const { return check_status_; }

  /// The members that are running, but for a check.
  std::vector<TreeMember> members() const;
  /// Looks at what those have used, and returns how many it looked at.
  std::size_t measure();
  /// Since the main process started. A member that is running counts as measure() last saw it.
  const TreeUsage& usage() const { return usage_; }

  void signal_main(int signal) const;
  /// Asks every member to end, waking those that are stopped.
  void ask_all_to_end() const;
  /// Kills members until none is left.
  void kill_all();

 private:
  Handle changed_;
  std::optional<GroupAnchor> anchor_;
  ProcessId main_ = 0;
  ProcessId check_ = 0;
  std::optional<ExitStatus> main_status_;
  std::optional<ExitStatus> check_status_;
  TreeUsage usage_;
  /// The processor time that the system counts for members that have ended; on Windows, for earlier jobs.
  std::int64_t cpu_of_ended_ = 0;
};

}  // namespace interlock
