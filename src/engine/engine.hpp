#pragma once

#include <map>
#include <set>
#include <string>

#include "engine/hold_table.hpp"
#include "engine/job_table.hpp"
#include "engine/queue_limits.hpp"
#include "engine/sandbox_table.hpp"
#include "engine/tickets.hpp"
#include "engine/turn_count.hpp"

namespace interlock {

struct EngineRules {
  std::string run_id;
  std::string workspace;  ///< The same text for every run in one checkout
  /// How many processors' worth of jobs may run at once. Zero if the runner counts them itself.
  std::int64_t slots = 0;
  bool fail_fast = false;
  bool selection_hidden = false;
  QueueLimits limits;
  /// It is a serial run of a known length, which may wait for an earlier one to finish.
  bool takes_turns = false;
};

/// The state machine of one run. It does no I/O and reads no clock: an input and the steady time go in, and
/// the caller carries out the actions that come back, in order.
class Engine {
 public:
  Engine(const Graph& graph, const Plan& plan, EngineRules rules, Micros now);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine() = default;

  /// The first call also returns the actions that settle the jobs which cannot run.
  Actions handle(const Input& input, Micros now);

  /// The time by which Woke is due, even if nothing happens.
  Micros due() const;

  const JobTable& jobs() const { return jobs_; }
  const Tickets& tickets() const { return tickets_; }
  bool holds_for_dependents() const { return holds_.holds_for_dependents(); }
  bool holds_for_leftovers() const { return holds_.holds_for_leftovers(); }

 private:
  void on(const input::Launched& launched);
  void on(const input::Abandoned& abandoned);
  void on(const input::Over& over);
  void on(const input::Woke& woke);
  void on(const input::Granted& granted);
  void on(const input::Refused& refused);
  void on(const input::Suspended& suspended);
  void on(const input::NotStarted& failure);
  void on(const input::ServiceReady& ready);
  void on(const input::Ended& ended);
  void on(const input::Cleared& cleared);
  void on(const input::Narrowed& narrowed);
  void on(const input::Deadlocked& deadlocked);
  void on(const input::SeenParallel& seen);
  void on(const input::Sized& sized);
  void on(const input::Closed& closed);

  void enqueue(phase::Launch launch);
  void admit();
  void request(std::size_t job);
  bool try_ticket(std::size_t job, bool has_slot);
  void note_obstacle(phase::Waiting& waiting, event::Waiting obstacle);
  void look_at_all_waiters();
  void start(phase::Running running);
  void stop(phase::Running& running, JobResult result, bool interrupted);
  void end_attempt(std::size_t job, const input::Ended& ended);
  void end_service(std::size_t job, const input::Ended& ended);
  void record_end(event::Ended ended, const JobResult& result);
  void follow_progress();
  void close_queue(const std::string& reason, JobState state);
  Indexes queued_jobs();
  std::int64_t slots_for(std::size_t job) const;
  Micros slot_kept_until(const phase::Waiting& waiting) const;

  const Plan& plan_;
  const EngineRules rules_;
  Actions actions_;
  Tickets tickets_;
  JobTable jobs_;
  HoldTable holds_;
  SandboxTable sandboxes_;
  TurnCount turns_;

  Micros now_;
  Micros last_job_end_;
  Micros time_in_attempts_ = 0;  ///< Of those that have ended
  std::int64_t attempts_ended_ = 0;
  std::uint64_t last_number_ = 0;  ///< Launches, tickets and attempts are numbered from one count
  /// The jobs that are queued or waiting, by falling priority and then by arrival. Others may linger in it.
  std::map<std::pair<Micros, std::uint64_t>, std::size_t> queue_;
  std::set<std::size_t> running_;
  std::optional<action::Try> open_try_;
  Micros resume_check_at_ = kNever;  ///< While the run is suspended
  std::string closed_because_;       ///< Why nothing more starts
  std::string cancelled_because_;    ///< Empty unless the run is being cancelled
};

}  // namespace interlock
