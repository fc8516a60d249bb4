#include "supervise/outcome.hpp"

#include <fmt/core.h>

#include "platform/signals.hpp"

namespace interlock {
namespace {

Verdict service_exit(const ExitStatus& status, const Circumstances& circumstances) {
  const auto how = status.signal != 0 ? "died of " + signal_name(status.signal)
                                      : fmt::format("exited with code {}", status.code);
  if (!circumstances.service_ready) {
    return {JobState::Failed, fmt::format("the service {} before it was ready", how)};
  }
  // Its last dependent may have shut it down.
  if (status.code == 0 && status.signal == 0 && !circumstances.service_awaited) {
    return {};
  }
  return {JobState::Failed, fmt::format("the service {} while it was needed", how)};
}

}  // namespace

Verdict outcome_of(const GuardianReport& report, const AttemptRules& rules,
                   const Circumstances& circumstances) {
  const AttemptResult& result = report.result;
  const bool cancelled = !circumstances.cancelled_because.empty();
  switch (result.end) {
    case AttemptEnd::NotStarted:
      return {JobState::Errored, "its program could not be started: " + result.start_error};
    case AttemptEnd::PortTaken:
      return {JobState::Errored, "something else already listens on its READY_PORT"};
    case AttemptEnd::NeverReady:
      return result.start_error.empty()
                 ? Verdict{JobState::TimedOut,
                           "the service was not ready within " + duration_text(rules.readiness->timeout)}
                 : Verdict{JobState::Failed, "its READY_COMMAND could not be run: " + result.start_error};
    case AttemptEnd::TimedOut:
      return {JobState::TimedOut,
              "it ran past its timeout of " +
                  duration_text(result.clock_restarted ? rules.timeout_after_match : rules.timeout)};
    case AttemptEnd::Stopped:
      if (circumstances.hidden_timer) {
        return {JobState::TimedOut, "it ran past CTest's timeout"};
      }
      if (circumstances.service_ready && !cancelled) {
        return {};
      }
      return {JobState::Cancelled, cancelled ? circumstances.cancelled_because : "its supervision failed"};
    case AttemptEnd::Exited:
      break;
  }
  if (cancelled && (rules.readiness || report.verdict.state == JobState::Failed)) {
    return {JobState::Cancelled, circumstances.cancelled_because};
  }
  return rules.readiness ? service_exit(result.status, circumstances) : report.verdict;
}

}  // namespace interlock
