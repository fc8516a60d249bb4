#pragma once

#include <array>
#include <map>
#include <vector>

#include "engine/job_table.hpp"

namespace interlock {

/// Which sandbox each isolated job gets, and when that is no longer needed.
///
/// A job that is over keeps others in its sandbox only while processes or files remain there. So a job joins
/// any that is running or has left something, if jobs that have yet to start connect the two. All such jobs
/// are in one sandbox, since each of them was placed by this rule.
class SandboxTable {
 public:
  SandboxTable(const Plan& plan, const JobTable& jobs, Actions& actions);

  /// The same for all of a job's attempts. Zero if it is not isolated.
  SandboxId place(std::size_t job);

  /// Its attempt has ended, or it is a service and ready.
  void note_end(std::size_t job, AttemptId attempt, bool has_processes, bool has_files);
  /// The attempt's processes are gone.
  void clear(AttemptId attempt);
  /// The job is over.
  void retire(std::size_t job);
  /// From now on, jobs are placed as in a parallel run.
  void stop_sharing_by_group() { by_group_ = false; }

 private:
  struct Member {
    SandboxId sandbox = 0;
    /// It has left something for as long as its sandbox's `times_empty` stays at this.
    std::optional<std::uint64_t> left_at;
    SandboxId offered = 0;  ///< To a cleanup, by the last user that left something. It holds that one too
    Indexes followers;
    std::size_t open_followers = 0;                 ///< Those that may yet look for its sandbox
    bool is_open = true;                            ///< As such a follower
    bool holds = false;                             ///< It is one of its sandbox's holders
    std::array<std::uint64_t, 2> seen_in_search{};  ///< Going upstream, and downstream
  };
  struct Occupants {
    std::size_t holders = 0;  ///< Jobs, and attempts that have processes
    std::size_t lasting = 0;  ///< Those attempts whose processes later jobs may use
    std::uint64_t times_empty = 0;
  };
  struct Processes {
    SandboxId sandbox = 0;
    bool are_lasting = false;
  };

  const Indexes& joins_of(std::size_t node) const;
  bool is_over(std::size_t node) const;
  SandboxId open_sandbox();
  SandboxId find_joined(std::size_t job);
  bool keeps_others_in(std::size_t job) const;
  void offer(std::size_t cleanup, SandboxId sandbox);
  void review(std::size_t job);
  void let_go(SandboxId sandbox);

  const Plan& plan_;
  const JobTable& jobs_;
  Actions& actions_;
  bool by_group_;
  std::vector<Member> members_;  ///< By job; none in a run without sandboxes
  std::map<SandboxId, Occupants> sandboxes_;
  std::map<std::size_t, SandboxId> sandbox_of_group_;
  std::map<AttemptId, Processes> processes_;
  SandboxId last_sandbox_ = 0;
  std::uint64_t searches_ = 0;
};

}  // namespace interlock
