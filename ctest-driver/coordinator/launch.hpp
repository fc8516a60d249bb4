#pragma once

#include <optional>
#include <string>

#include "model/test_rules.hpp"
#include "supervise/guardian_protocol.hpp"

namespace interlock {

/// Only a launcher that is suspended takes this long to answer.
constexpr Micros kLauncherPatience = kSecond;

/// What CTest's timer and repeat count remember of a test from one launch to the next.
struct Rounds {
  int done = 0;
  bool marker_spent = false;
  bool clock_restarted = false;
  bool answered_as_timer_ran = false;  ///< In the last round
};

/// One call of a launcher, from its request to its reply. It may span several attempts.
class Launch {
 public:
  /// `stop_time` is the run's.
  Launch(std::size_t step_index, Channel launcher, Message request, TestRules test_rules, Rounds& rounds,
         Micros stop_time);

  /// A job's start, before its environment is tidied. Each call copies the descriptors.
  Spawn spawn_request() const;
  AttemptRules attempt_rules() const;

  /// Tell CTest's timer that the job has to wait, unless it is running, and that it starts.
  void mark_wait();
  void mark_start();
  bool timer_was_lifted() const { return rules.marker == Marker::OnWait && !timer_runs_; }
  /// CTest's timer runs, and an earlier round has spent the one marker that could stop it.
  bool waits_are_timed() const;

  /// Reads what the launcher has said, and returns whether it has gone or CTest has timed it out.
  bool poll_launcher();
  /// It is there, with nothing to say. This reads nothing.
  bool is_quiet() const;
  /// As poll_launcher(), once it has answered or the steady time has come. A signal to the whole group
  /// reaches the launcher no later than the job, so this tells an interrupted job from one that failed.
  bool ask_launcher(Micros until);
  const Handle& handle() const { return launcher_.handle(); }
  /// The signal that the launcher died of, if it could tell.
  int signal_received() const { return signal_received_; }
  /// The launcher was killed while its job ran, most likely by CTest's timer.
  bool killed_by_timer() const;

  /// Whether a timeout now could still reach CTest as one.
  bool can_report_timeout() const;

  void note_attempt(GuardianReport report);
  const GuardianReport& last_report() const { return last_report_; }
  bool is_running() const { return running_; }
  /// Adds a line to what the launcher prints.
  void say(const std::string& line);

  /// Ends the launch. `spend_marker` is false if a later round would need it more.
  void reply(JobState state, bool spend_marker);
  bool has_replied() const { return replied_; }

  const std::size_t step;
  const TestRules rules;

  int retries_used = 0;
  bool spared = false;  ///< Fail-fast kept it from ever starting, and CTest already has that failure

 private:
  void write_marker();
  bool timer_keeps_stop_time() const;

  Channel launcher_;
  Message request_;
  Rounds& rounds_;
  const Micros stop_time_;
  Micros arrived_ = steady_now();
  Micros started_ = arrived_;
  bool running_ = false;
  bool replied_ = false;
  GuardianReport last_report_;
  bool timer_runs_ = false;  ///< CTest's timer trails the job's clock
  bool timed_out_by_ctest_ = false;
  int signal_received_ = 0;
  std::string text_;
};

/// Fails a launcher's request with a line of explanation.
void refuse_launch(const Channel& launcher, const std::string& reason);

}  // namespace interlock
