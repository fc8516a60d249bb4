#pragma once

#include <functional>
#include <list>
#include <map>
#include <set>
#include <string>

#include "coordinator/guardian_pool.hpp"
#include "coordinator/job_environment.hpp"
#include "coordinator/launch.hpp"
#include "coordinator/lease_terms.hpp"
#include "coordinator/progress.hpp"
#include "emit/missing_programs.hpp"
#include "model/settings.hpp"

namespace interlock {

/// Takes each launch through its life. dispatcher.cpp has the loop and the ways out, dispatcher_start.cpp
/// everything up to a job's start, and dispatcher_end.cpp everything after its end.
class Dispatcher {
 public:
  struct Context {
    const PlannedRun& run;
    Chronicle& chronicle;
    Lessee& lessee;
    LeaseTerms& terms;
    MissingPrograms& missing;
    QueueLimits limits;
    ProcessToken ctest;
    std::function<void(const std::string&)> announce;  ///< Prints a line on the run's console
    std::vector<Micros> priorities;                    ///< For each step; the highest gets the next slot
  };

  explicit Dispatcher(Context context);

  void accept(Channel launcher, Message request);

  /// Adds what it waits on, and returns the steady time by which service() is due regardless.
  Micros watch(Poller& poller);
  void service(const Poller& poller);

  /// Admits nothing more and ends whatever is running or kept. With a reason, that is a cancellation.
  void stop_all(const std::string& reason);
  bool busy() const { return guardians_.any_busy(); }
  bool has_launches() const { return !launches_.empty(); }

  /// Set once the run cannot go on: locking failed or a guardian died. Leases then stay on the board until
  /// the run leaves it.
  const std::string& failure() const { return failure_; }
  bool lost_a_guardian() const { return lost_a_guardian_; }
  /// A service failed after CTest had counted it as passed.
  bool failed_unseen() const { return failed_unseen_; }
  /// How the logs of those services end. No test's output may have shown that.
  const std::string& unseen_logs() const { return unseen_logs_; }
  Progress& progress() { return progress_; }

 private:
  struct StepState {
    Rounds rounds;
    TicketId held = 0;
    Grants grants;  ///< Kept while the step holds
  };

  const Step& step_of(const Launch& launch) const { return run_.plan.steps[launch.step]; }
  Launch* running_launch(std::size_t step);
  void with_leases(const std::function<void()>& use);
  void release(TicketId& ticket);
  void turn_away(Launch& launch, JobState state, const std::string& reason);
  void abandon(Launch& launch);
  void read_guardian(Guardian& guardian);

  void admit();
  std::int64_t slots_for(const Launch& launch) const;
  std::int64_t free_slots() const;
  void request_leases(Launch& launch);
  bool try_start(Launch& launch, bool slot_is_free);
  void note_blockage(Launch& launch, const Blockage& blockage);
  Indexes upstream_with_items(std::size_t step, bool services_only) const;
  Grants grants_of(const Indexes& steps) const;
  Grants own_grants(const Step& step, const std::vector<Shares>& shares) const;
  void start(Launch& launch, Guardian& guardian, const std::vector<Shares>& shares);

  void on_ready(Guardian& guardian);
  void on_report(Guardian& guardian, const GuardianReport& report);
  void on_clear(Guardian& guardian);
  bool should_retry(const Launch& launch, JobState state) const;
  void settle_lease(Guardian& guardian, bool leftovers, bool holds);
  void keep_lease(Guardian& guardian);
  void conclude(Launch& launch, JobState state, const ExitStatus& status);
  void follow_progress();
  bool defer_release(std::size_t step);
  void release_hold(std::size_t step);
  std::string log_ending(std::size_t step) const;

  const PlannedRun& run_;
  Chronicle& chronicle_;
  Context context_;
  Progress progress_;
  GuardianPool guardians_;
  std::list<Launch> launches_;
  std::map<std::size_t, StepState> steps_;
  std::set<std::size_t> deferred_releases_;  ///< Holds that wait for a service downstream to stop

  Micros last_job_end_ = steady_now();
  Micros look_again_at_ = kNever;
  std::string closed_because_;  ///< Why nothing more is admitted
  bool cancelling_ = false;
  std::string failure_;
  bool lost_a_guardian_ = false;
  bool failed_unseen_ = false;
  std::string unseen_logs_;
  bool ctest_has_failure_ = false;
};

}  // namespace interlock
