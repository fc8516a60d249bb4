#pragma once

#include "platform/process.hpp"

namespace interlock {

/// Keeps the end of a job from sending SIGHUP to the caller's process group.
///
/// A group is orphaned when no member has its parent in another group of the same session. If an exit
/// makes it so while a member is stopped, POSIX sends the whole group SIGHUP. Jobs join the caller's group
/// and have their parents outside it, so under `setsid` or in CI the exit of the last job is such an exit,
/// and CTest stops each test that times out before it kills it.
///
/// The anchor is an idle child that stays in the group, so that no job is the last such member. It leaves
/// by setpgid(), after which the kernel sends nothing. Windows has no such rule, and gets no anchor.
class GroupAnchor {
 public:
  /// Joins the group of `member`. It helps only if this process is in another group.
  explicit GroupAnchor(ProcessId member);
  GroupAnchor(const GroupAnchor&) = delete;
  GroupAnchor& operator=(const GroupAnchor&) = delete;
  /// Also takes this process out of the session, so that its own exit cannot orphan the group by way of
  /// children that it leaves there. It can start no job afterwards.
  ~GroupAnchor();

  /// Zero if there is no such child. Waiting for "any child" does not see it.
  ProcessId id() const { return id_; }

 private:
  ProcessId id_ = 0;
};

/// Whether the program would start in the process group of `member`.
bool joins_group_of(const Spawn& request, ProcessId member);

}  // namespace interlock
