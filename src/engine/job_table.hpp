#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "engine/messages.hpp"
#include "lease/wait_clock.hpp"
#include "plan/plan.hpp"

namespace interlock {

/// The states of a job. docs/internals/architecture.md draws them.
namespace phase {

/// What lasts from a launch to its answer, through any retries.
struct Launch {
  input::Launched terms;
  std::uint64_t number = 0;  ///< In order of arrival
  /// The last attempt's, if it was red. It stays the job's result if the run stops before another.
  std::optional<JobResult> failure;
};

struct Pending {};

/// Launched, and not on the board for want of a slot.
struct Queued {
  Launch launch;
};

struct Waiting {
  Launch launch;
  Lease lease;
  std::vector<Claim> claims;
  WaitClock clock;
  std::string obstacle;  ///< As last recorded; empty until it has had to wait
  enum class Look { Done, Due, LastChance } look = Look::Due;
  std::optional<Micros> next_since;  ///< When it came to be next in line for a resource that it claims
};

struct Running {
  Launch launch;
  Lease lease;
  Grants grants;
  AttemptId attempt = 0;
  bool keeps_claims = false;
  bool alone = false;                   ///< It has its project's gate to itself
  std::optional<JobResult> stopped_as;  ///< Set once it has been told to stop
  Micros started_at = 0;
};

/// A service that is ready. Its runner has its answer, and its lease is in the hold table.
struct Serving {
  AttemptId attempt = 0;
};

/// It has a result. A runner that repeats tests may launch it again.
struct Ended {
  JobResult result;
};

}  // namespace phase

using Phase =
    std::variant<phase::Pending, phase::Queued, phase::Waiting, phase::Running, phase::Serving, phase::Ended>;

/// Each job's state, and what follows from it for the jobs downstream.
class JobTable {
 public:
  /// With `selection_hidden`, the plan is the whole tree and the runner launches only some of it.
  JobTable(const Plan& plan, bool selection_hidden, Actions& actions);

  /// Null unless the job is in that state.
  template <class State>
  State* in(std::size_t job) {
    return std::get_if<State>(&jobs_[job].phase);
  }
  template <class State>
  const State* in(std::size_t job) const {
    return std::get_if<State>(&jobs_[job].phase);
  }
  template <class State>
  State& enter(std::size_t job, State state) {
    for (const std::size_t suite : plan_.steps[job].member_of) {
      suites_[suite].known_to_have_passed = 0;
    }
    return jobs_[job].phase.template emplace<State>(std::move(state));
  }

  /// Settles the jobs that are excluded or disabled.
  void settle_unrunnable();
  /// Ends a job that has no attempt under way. If it was launched, it leaves the board and is answered.
  void settle(std::size_t job, JobResult result);
  /// Settles the job as blocked, and says so, unless its prerequisites have passed.
  bool block_unless_ready(std::size_t job);
  /// Blocks all that is downstream of a failed service and has not started.
  void block_dependents_of(std::size_t service);
  /// The runner will not launch the job again. Unless it passed, that blocks those that need it.
  void set_over(std::size_t job, const std::string& why_not_launched = {});

  bool is_launched_but_not_started(std::size_t job) const;
  bool is_over(std::size_t job) const { return jobs_[job].over; }
  /// It and everything downstream of it are over.
  bool is_drained(std::size_t job) const { return is_over(job) && jobs_[job].undrained_dependents == 0; }
  /// It is the first to write a learned resource, and some later user of that is not over.
  bool has_open_users(std::size_t job) const { return jobs_[job].open_users > 0; }
  bool all_over() const { return over_count_ == jobs_.size(); }
  /// A job that is over has failed in its runner's eyes.
  bool any_failed() const { return any_failed_; }
  /// Whether a job downstream of the service has yet to start.
  bool is_awaited(std::size_t service) const;
  /// The jobs that a launch of this one shows the runner to be done with, the earliest first.
  Indexes passed_over_by(std::size_t job) const;

  /// The jobs that have become over, or drained, since the last call. A job counts as drained again when its
  /// last user is over.
  Indexes take_over() { return std::exchange(newly_over_, {}); }
  Indexes take_drained() { return std::exchange(newly_drained_, {}); }

 private:
  struct Entry {
    Phase phase;
    bool over = false;
    std::size_t undrained_dependents = 0;
    std::size_t open_users = 0;
  };

  struct SuiteEntry {
    std::size_t known_to_have_passed = 0;  ///< So many of its first members
    std::size_t open_members = 0;
    std::size_t open_dependents = 0;
    std::size_t undrained_dependents = 0;
    bool has_blocked_dependents = false;
  };

  bool has_passed(std::size_t job) const;
  std::optional<std::size_t> first_unmet_prerequisite(std::size_t job);
  bool awaits_service(std::size_t job) const;
  void block(std::size_t job, std::size_t by);
  /// Returns those that it blocked.
  Indexes block_pending_dependents(std::size_t job, bool failed);
  void drain(std::size_t job);
  void end_uses_by(std::size_t job);

  const Plan& plan_;
  bool selection_hidden_;
  Actions& actions_;
  std::vector<Entry> jobs_;
  std::vector<SuiteEntry> suites_;
  std::size_t over_count_ = 0;
  bool any_failed_ = false;
  Indexes newly_over_;
  Indexes newly_drained_;
};

}  // namespace interlock
