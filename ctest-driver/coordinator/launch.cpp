#include "coordinator/launch.hpp"

#include <algorithm>

#include "base/file.hpp"
#include "launcher/protocol.hpp"
#include "platform/poller.hpp"
#include "platform/signals.hpp"

namespace interlock {
namespace {

std::string console_line(const std::string& line) {
  return "interlock: " + printable(line, true) + "\n";
}

Message failing_reply() {
  Message reply{Strings(launch::kReplyParts)};
  reply.parts[launch::kExitCode] = "1";
  reply.parts[launch::kSignal] = "0";
  return reply;
}

}  // namespace

Launch::Launch(std::size_t step_index, Channel launcher, Message request, TestRules test_rules,
               Rounds& rounds, Micros stop_time)
    : step(step_index),
      rules(std::move(test_rules)),
      launcher_(std::move(launcher)),
      request_(std::move(request)),
      rounds_(rounds),
      stop_time_(stop_time),
      timer_runs_(rules.marker == Marker::OnWait) {
  // A retry may have to wait, and the marker counts only before the first attempt's output.
  if (timer_runs_ && rules.retries > 0 && rules.attempt.timeout > 0) {
    mark_wait();
  }
}

Spawn Launch::spawn_request() const {
  const auto command = request_.parts.begin() + launch::kCommand;
  const auto environment = command + std::stol(request_.parts.at(launch::kCommandSize));
  Spawn spawn{
      {command, environment}, {environment, request_.parts.end()}, "", request_.parts[launch::kTraits]};
  for (const auto& [number, handle] : request_.handles) {
    spawn.handles.push_back({number, duplicate(handle)});
  }
  return spawn;
}

AttemptRules Launch::attempt_rules() const {
  AttemptRules attempt = rules.attempt;
  if (rules.timeout_hidden && timer_runs_) {
    attempt.timeout = 0;
    attempt.timed_by_runner = true;
  }
  if (const Micros left = std::max<Micros>(1, stop_time_ - steady_now()); rules.match_lifts_stop_time) {
    attempt.timeout = attempt.timeout > 0 ? std::min(attempt.timeout, left) : left;
  }
  if (rounds_.clock_restarted) {
    attempt.restart_clock_on.clear();
  }
  return attempt;
}

void Launch::write_marker() {
  if (const auto output = std::ranges::find(request_.handles, 1, &Numbered::number);
      output != request_.handles.end()) {
    write_some(output->handle, kMarkerLine);
  }
  rounds_.marker_spent = true;
}

void Launch::mark_wait() {
  const bool stop_comes_first = !rules.timeout_hidden && arrived_ + rules.attempt.timeout > stop_time_;
  if (!running_ && rules.marker == Marker::OnWait && !rounds_.marker_spent && !stop_comes_first) {
    write_marker();
    timer_runs_ = false;
  }
}

bool Launch::waits_are_timed() const {
  return timer_runs_ && rounds_.marker_spent && rules.attempt.timeout > 0;
}

// Without a timeout the marker only takes a wait out of the time that CTest reports.
void Launch::mark_start() {
  constexpr Micros kNoticeable = 50 * kMillisecond;
  if (rules.marker == Marker::AtGrant && !rounds_.marker_spent &&
      (rules.attempt.timeout > 0 || rules.match_lifts_stop_time ||
       (retries_used == 0 && steady_now() - arrived_ > kNoticeable))) {
    write_marker();
    timer_runs_ = !rules.match_lifts_stop_time;
  }
  started_ = steady_now();
  running_ = true;
}

bool Launch::poll_launcher() {
  while (const auto message = launcher_.poll()) {
    if (message->parts.at(0) == launch::kTimerRanOut) {
      // Unless CTest alone knows the timeout, the guardian has acted already.
      timed_out_by_ctest_ = rules.timeout_hidden && timer_runs_;
    } else {
      signal_received_ = std::stoi(message->parts.at(1));
    }
  }
  return launcher_.closed() || signal_received_ != 0 || timed_out_by_ctest_;
}

bool Launch::is_quiet() const {
  return !launcher_.closed() && signal_received_ == 0 && !wait_readable(launcher_.handle(), 0);
}

bool Launch::ask_launcher(Micros until) {
  if (poll_launcher()) {
    return true;
  }
  launcher_.send({{std::string(launch::kAskSignal)}});
  wait_readable(launcher_.handle(), until - steady_now());
  return poll_launcher();
}

// On a busy machine a guardian can start so late that CTest's timer overtakes its clock.
bool Launch::killed_by_timer() const {
  const bool overdue = rules.attempt.timeout > 0 && steady_now() - started_ >= rules.attempt.timeout;
  // A timer that began with the launch may be ahead of the job's clock by any amount.
  const bool ran_out = running_ && (rules.marker == Marker::OnWait || overdue) && timer_runs_;
  return timed_out_by_ctest_ ||
         ((ran_out || timer_keeps_stop_time()) && launcher_.closed() && signal_received_ == 0);
}

// We know the stop time to within a second.
bool Launch::timer_keeps_stop_time() const {
  return !rounds_.marker_spent && steady_now() + kSecond + kLauncherPatience >= stop_time_;
}

bool Launch::can_report_timeout() const {
  // CTest stops reading half a second after the marker.
  constexpr std::uintmax_t kQuicklyRead = std::uintmax_t{2} << 20;
  std::error_code none;
  const bool is_long = fs::file_size(rules.attempt.held_back, none) > kQuicklyRead && !none;
  return timer_runs_ || (rules.marker == Marker::AtExpiry && !rounds_.marker_spent && !is_long);
}

void Launch::note_attempt(GuardianReport report) {
  running_ = false;
  rounds_.clock_restarted = rounds_.clock_restarted || report.result.clock_restarted;
  last_report_ = std::move(report);
}

void Launch::say(const std::string& line) {
  text_ += console_line(line);
}

void Launch::reply(JobState state, bool spend_marker) {
  const ExitStatus& status = last_report_.result.status;
  Message message = failing_reply();
  Strings& parts = message.parts;
  if (state == JobState::Passed || state == JobState::Skipped) {
    parts[launch::kExitCode] = std::to_string(state == JobState::Passed ? 0 : rules.skip_exit);
  } else if (state == JobState::NotRun && spared) {
    parts[launch::kExitCode] = std::to_string(rules.skip_exit);
  } else if (state == JobState::TimedOut) {
    parts[launch::kSignal] = std::to_string(timeout_signal());
    timer_runs_ = timer_runs_ || (timer_keeps_stop_time() && steady_now() >= stop_time_);
    if (timer_runs_ || (can_report_timeout() && spend_marker)) {
      const bool outlived_signal =
          timer_runs_ && status.signal != 0 && signal_name(status.signal) == "SIGKILL";
      parts[launch::kAwaitTimer] = outlived_signal ? launch::kUntilKilled : launch::kUntilSignalled;
      parts[launch::kMarker] = timer_runs_ ? "" : kMarkerLine;
      rounds_.marker_spent = rounds_.marker_spent || !timer_runs_;
    }
  } else if (state == JobState::Failed) {
    parts[launch::kSignal] = std::to_string(status.signal);
    parts[launch::kExitCode] =
        std::to_string(status.code == 0 || status.code == rules.skip_exit ? 1 : status.code);
  }
  const bool output_ends_line = last_report_.result.output_ends_line || rules.attempt.readiness;
  parts[launch::kText] = (output_ends_line || text_.empty() ? "" : "\n") + text_;
  parts[launch::kHeldBack] = rules.attempt.held_back;
  request_ = {};
  launcher_.send(message);
  replied_ = true;
  rounds_.answered_as_timer_ran = timer_runs_ && (rules.attempt.timeout > 0 || rules.timeout_hidden);
}

void refuse_launch(const Channel& launcher, const std::string& reason) {
  Message reply = failing_reply();
  reply.parts[launch::kText] = console_line(reason);
  launcher.send(reply);
}

}  // namespace interlock
