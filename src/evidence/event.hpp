#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/clock.hpp"
#include "base/text.hpp"

/// The journal's vocabulary. A `reason` is Interlock's own sentence: it may name jobs, resources and
/// checkouts, and never holds arguments, environment values, expressions or output.
namespace interlock {

enum class JobState {
  Pending,
  Waiting,
  Running,
  Passed,
  Failed,
  Skipped,
  TimedOut,
  Errored,
  Blocked,
  QueueTimeout,
  Cancelled,
  NotRun
};

/// Who was in the way.
struct Holder {
  std::string run_id;
  std::string job;  ///< The job's name
  std::string workspace;
};

enum class WaitKind {
  Running,  ///< The holder's job is running
  Held,     ///< The holder's run keeps the resource across jobs
  Queued,   ///< The holder is a waiter that arrived earlier
  Slot      ///< All of this run's own --jobs slots are busy; no resource or holder
};

enum class NeighbourKind {
  Running,  ///< A test or tool
  Service,  ///< This and the next two are what another run kept
  Hold,     ///< For the dependents of a job that had ended
  Leftovers
};

/// A job that had a lease at some moment of another job's attempt.
struct Neighbour {
  Holder holder;
  NeighbourKind kind = NeighbourKind::Running;
};

struct Neighbours {
  std::vector<Neighbour> listed;  ///< Those of the same project first
  std::size_t omitted = 0;
};

struct GrantedItems {
  std::string resource;
  Strings items;
};

namespace event {

/// CTest launched the job and it asked for its leases.
struct Requested {
  std::size_t job = 0;
};

/// From now until its next event, this is in the job's way.
struct Waiting {
  std::size_t job = 0;
  WaitKind kind = WaitKind::Running;
  std::string resource;
  Holder holder;
  std::string reason;
  bool holder_lacks_parallel_safe = false;  ///< The holder runs alone only because it is declared
};

/// An attempt began. Retries and CTest's --repeat start a job again after it has ended.
struct Started {
  std::size_t job = 0;
  std::string span_id;
  std::string log;  ///< Relative to the evidence folder. The file is made with the first output
  std::vector<GrantedItems> items;
  std::size_t argument_count = 0;
  std::size_t argument_bytes = 0;
  std::size_t executable = 0;  ///< Key of a Digested event, which may come before or after
  std::size_t sandbox = 0;     ///< Numbered within its run, from 1; zero for none
};

/// The attempt ended. If the state is Errored the program never ran, and the attempt leaves no span.
struct Ended {
  std::size_t job = 0;
  JobState state = JobState::Passed;
  std::string reason;
  std::optional<int> exit_code;
  std::optional<int> signal;
  Micros cpu_time = 0;
  std::int64_t peak_memory_bytes = 0;
  std::int64_t output_bytes = 0;
  bool leaked = false;
  bool alone = false;            ///< No other test of the project could run meanwhile
  Neighbours beside;             ///< Only if it failed or timed out
  bool reached_outside = false;  ///< In vain, from its private network. It is not looked for after a pass
  bool silent = false;           ///< It printed nothing, so its log was never made
};

/// The job reached a final state without an attempt, or without another one.
struct Settled {
  std::size_t job = 0;
  JobState state = JobState::NotRun;
  std::string reason;
  std::optional<std::size_t> root_cause;  ///< For Blocked, if that job is in the plan
};

/// The job's claims outlived its attempt and have now ended. Without this they ended with the attempt.
struct Released {
  std::size_t job = 0;
};

struct Digested {
  std::size_t executable = 0;
  std::string digest;
};

enum class Ending { Completed, Cancelled, Broken };

/// The last event. Jobs still running or waiting become cancelled, and pending ones not-run.
struct Finished {
  Ending ending = Ending::Completed;
  std::string reason;
};

}  // namespace event

struct Event {
  Micros at = 0;  ///< Wall time
  std::variant<event::Requested, event::Waiting, event::Started, event::Ended, event::Settled,
               event::Released, event::Digested, event::Finished>
      what;
};

}  // namespace interlock
