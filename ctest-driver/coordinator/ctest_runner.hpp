#pragma once

#include <functional>
#include <list>
#include <map>
#include <set>
#include <string>

#include "coordinator/executor.hpp"
#include "coordinator/job_sandboxes.hpp"
#include "coordinator/launch.hpp"
#include "coordinator/unlaunched.hpp"
#include "emit/missing_programs.hpp"
#include "supervise/guardian_pool.hpp"

namespace interlock {

/// CTest as the engine's runner. It turns launchers' requests and guardians' news into inputs, and knows
/// CTest's ways, such as --repeat and its timer, so that the engine need not.
class CtestRunner final : public Runner {
 public:
  struct Context {
    const PlannedRun& run;
    Executor& executor;
    EvidenceWriter& evidence;
    CtestLog& log;
    MissingPrograms& missing;
    Channel& command;                                  ///< To the verb that started ctest, if one did
    std::function<void(const std::string&)> announce;  ///< Prints a line on the run's console
    std::vector<Micros> priorities;                    ///< For each step; the highest gets the next slot
  };

  explicit CtestRunner(Context context);

  /// Starts the first job's guardian before it is needed.
  void start_first_guardian();

  void accept(Channel launcher, Message request);

  /// Adds what it waits on, and returns the steady time by which service() is due regardless.
  Micros watch(Poller& poller);
  void service(const Poller& poller);

  /// Starts nothing more and ends whatever is running or kept. With a reason, that is a cancellation.
  void close(const std::string& reason);
  /// After a run that CTest completed: settles what it never launched, and takes its word where that is
  /// worse.
  void agree_with_ctest();

  bool busy() const { return guardians_.busy(); }
  bool has_launches() const { return !launches_.empty(); }
  bool may_be_serial() const { return run_.plan.may_be_serial && !seen_parallel_; }
  bool lost_a_guardian() const { return lost_a_guardian_; }
  /// A service failed after CTest had counted it as passed.
  bool failed_unseen() const { return failed_unseen_; }
  /// How the logs of those services end. No test's output may have shown that.
  const std::string& unseen_logs() const { return unseen_logs_; }

 private:
  ProcessToken next_supervisor() override { return guardians_.next_guardian(); }
  void perform(const action::Start& start) override;
  void perform(const action::Stop& stop) override { guardians_.stop(stop.attempt, stop.interrupted); }
  void perform(const action::RemoveSandbox& removal) override { sandboxes_.remove(removal.sandbox); }
  void perform(const action::Answer& answer) override;
  void perform(const action::Announce& announce) override;
  void perform(const action::Record& record) override { evidence_.record(record.what); }
  void perform(const action::Retry& retry) override;
  void perform(const action::ServiceFailed& failure) override;

  Launch* open_launch(std::size_t step);
  TestRules rules_for_launch(std::size_t step);
  void notice_parallel_run();
  void submit(Launch& launch);
  void abandon(Launch& launch);
  void tell_script_caveat(Launch& launch);
  void on_news(GuardianNews news);
  void on_report(std::size_t step, GuardianReport report);
  void read_generated_spec(std::size_t step, Verdict& verdict);
  void explain(Launch& launch, const action::Answer& answer);
  void reply(Launch& launch, JobState state);
  std::string log_ending(std::size_t step) const;

  const PlannedRun& run_;
  Executor& executor_;
  EvidenceWriter& evidence_;
  Context context_;
  UnlaunchedTests unlaunched_;
  JobSandboxes sandboxes_;
  GuardianPool guardians_;
  std::list<Launch> launches_;  ///< In order of arrival. The engine knows only the first of each step
  std::map<std::size_t, Rounds> rounds_;
  std::map<std::size_t, Micros> over_at_;  ///< Where --repeat is hidden: over unless launched again by then

  std::optional<ScratchFolder> held_back_output_;

  std::set<std::string> caveats_told_;
  bool seen_parallel_ = false;
  bool closed_ = false;
  bool lost_a_guardian_ = false;
  bool failed_unseen_ = false;
  std::string unseen_logs_;
  bool ctest_has_failure_ = false;
};

}  // namespace interlock
