#include <fmt/core.h>

#include <algorithm>

#include "coordinator/dispatcher.hpp"
#include "plan/spec_file.hpp"
#include "supervise/outcome.hpp"

namespace interlock {
namespace {

bool repeats_after(Repeat repeat, JobState state) {
  return (repeat == Repeat::UntilFail && state == JobState::Passed) ||
         (repeat == Repeat::UntilPass && state != JobState::Passed && state != JobState::Skipped) ||
         (repeat == Repeat::AfterTimeout && state == JobState::TimedOut);
}

event::Ended end_event(std::size_t step, const Verdict& outcome, const AttemptResult& result, bool leaked) {
  const ExitStatus& status = result.status;
  const bool ran = outcome.state != JobState::Errored;
  return {step,
          outcome.state,
          outcome.reason,
          ran && status.signal == 0 ? std::optional(status.code) : std::nullopt,
          status.signal != 0 ? std::optional(status.signal) : std::nullopt,
          status.cpu_microseconds,
          status.peak_memory_bytes,
          result.output_bytes,
          leaked};
}

}  // namespace

std::string Dispatcher::log_ending(std::size_t step) const {
  constexpr std::size_t kShown = 2000;
  const auto& attempts = chronicle_.job(step).attempts;
  const auto tail =
      attempts.empty() ? "" : trim(log_tail(chronicle_.folder() / attempts.back().start.log, kShown));
  const auto& name = run_.plan.steps[step].job->name;
  return tail.empty() ? fmt::format("the service '{}' printed nothing", name)
                      : fmt::format("the log of the service '{}' ends:\n{}", name, tail);
}

// The new lease is in place before an earlier round's goes, so no other run gets in between.
void Dispatcher::keep_lease(Guardian& guardian) {
  if (run_.plan.steps[guardian.step].keeps_claims()) {
    with_leases([&] { context_.lessee.hold(guardian.ticket, HoldKind::ForDependents); });
    std::swap(guardian.ticket, steps_[guardian.step].held);
    // What the earlier round left running may be on other items, so its lease stays with it.
    for (Guardian& earlier : guardians_.all()) {
      if (&earlier != &guardian && earlier.step == guardian.step && earlier.ticket == 0 &&
          earlier.duty == Guardian::Duty::Keeping && !earlier.retiring) {
        earlier.ticket = std::exchange(guardian.ticket, 0);
      }
    }
  }
  release(guardian.ticket);
}

void Dispatcher::on_ready(Guardian& guardian) {
  Launch* launch = running_launch(guardian.step);
  if (launch == nullptr || guardian.told_to_stop) {
    return;
  }
  guardian.duty = Guardian::Duty::Serving;
  progress_.service_ready(guardian.step);
  keep_lease(guardian);
  launch->say("the service is ready; its log is " + guardian.log.string());
  last_job_end_ = steady_now();
  conclude(*launch, JobState::Passed, {});
}

bool Dispatcher::should_retry(const Launch& launch, JobState state) const {
  return (state == JobState::Failed || state == JobState::TimedOut) && closed_because_.empty() &&
         launch.handle() && launch.retries_used < launch.rules.retries;
}

void Dispatcher::settle_lease(Guardian& guardian, bool leftovers, bool holds) {
  const Leftovers policy = run_.plan.steps[guardian.step].leftovers;
  const bool clears_now =
      leftovers && (policy == Leftovers::EndNow || (policy == Leftovers::EndWithHold && !holds));
  guardian.duty = leftovers ? Guardian::Duty::Keeping : Guardian::Duty::Idle;
  guardian.retiring = leftovers && policy == Leftovers::Leave;
  if (clears_now) {
    guardian.duty = Guardian::Duty::Clearing;
    guardian.stop();
  } else if (holds) {
    keep_lease(guardian);
  } else {
    release(guardian.ticket);
  }
}

void Dispatcher::on_report(Guardian& guardian, const GuardianReport& report) {
  const std::size_t at = guardian.step;
  const Step& step = run_.plan.steps[at];
  const AttemptResult& result = report.result;
  const bool served = guardian.duty == Guardian::Duty::Serving;
  Launch* launch = served ? nullptr : running_launch(at);
  if (!result.log_error.empty()) {
    chronicle_.note_failure(result.log_error);
    guardian.cancelled_because = chronicle_.failure();
  }
  // A job that handles Ctrl-C may exit with any status.
  if (launch != nullptr && !guardian.told_to_stop && result.end == AttemptEnd::Exited &&
      (result.status.code != 0 || result.status.signal != 0) &&
      launch->ask_launcher(steady_now() + kLauncherPatience)) {
    abandon(*launch);
  }
  const Verdict outcome =
      outcome_of(report, launch != nullptr ? launch->attempt_rules() : rules_of(run_, step).attempt,
                 {guardian.cancelled_because, launch != nullptr && !cancelling_ && launch->killed_by_timer(),
                  served, served && progress_.awaited(at)});
  const bool leaked =
      result.leftovers && (step.leftovers == Leftovers::EndNow || step.leftovers == Leftovers::EndWithRun);
  chronicle_.record(end_event(at, outcome, result, leaked));
  last_job_end_ = steady_now();

  // A timeout that cannot reach CTest as one would end --repeat after-timeout early, so its rounds go on
  // here.
  int& rounds = steps_[at].rounds.done;
  const bool own_round = launch != nullptr && launch->handle() && outcome.state == JobState::TimedOut &&
                         run_.options.repeat == Repeat::AfterTimeout && !launch->can_report_timeout() &&
                         rounds + 1 < run_.options.rounds;
  const bool again = launch != nullptr && (should_retry(*launch, outcome.state) || own_round);
  // Dependents rely on a dead service's lease until they end. Between rounds none has started, and the next
  // round needs the resources.
  if (served && !progress_.is_over(at)) {
    guardian.ticket = std::exchange(steps_[at].held, 0);
  }
  settle_lease(guardian, result.leftovers, step.holds && !step.is_service() && !again);
  if (served) {
    failed_unseen_ = failed_unseen_ || outcome.state != JobState::Passed;
    if (is_red(outcome.state)) {
      context_.announce(fmt::format("'{}': {}", step.job->name, outcome.reason));
      unseen_logs_ += "interlock: " + printable(log_ending(at), true) + "\n";
    }
    progress_.service_lost(at);
  } else if (launch != nullptr) {
    launch->note_attempt(guardian.log, result);
    if (again) {
      ++(should_retry(*launch, outcome.state) ? launch->retries_used : rounds);
      launch->say(fmt::format("attempt {}: {}", chronicle_.job(at).attempts.size(), outcome.reason));
      launch->phase = Launch::Phase::Queued;
      return;
    }
    if (!outcome.detail.empty() ||
        (!is_green(outcome.state) && (result.end != AttemptEnd::Exited || step.is_service()))) {
      launch->say(outcome.detail.empty() ? outcome.reason : outcome.detail);
    }
    if (step.is_service()) {
      launch->say(log_ending(at));
    }
    conclude(*launch, outcome.state, result.status);
  }
  if (progress_.is_drained(at)) {
    release_hold(at);
  }
}

void Dispatcher::on_clear(Guardian& guardian) {
  guardian.duty = Guardian::Duty::Idle;
  if (guardian.ticket != 0) {
    if (is_final(chronicle_.job(guardian.step).state)) {
      chronicle_.record(event::Released{guardian.step});
    }
    release(guardian.ticket);
  }
  if (progress_.is_drained(guardian.step)) {
    release_hold(guardian.step);
  }
}

void Dispatcher::conclude(Launch& launch, JobState state, const ExitStatus& status) {
  const CtestOptions& options = run_.options;
  const bool repeats =
      ++steps_[launch.step].rounds.done < options.rounds && repeats_after(options.repeat, state);
  // CTest looks for both as soon as the launcher has ended.
  context_.missing.look_again();
  const auto* spec = run_.tree.spec_is_generated
                         ? run_.test_of(step_of(launch)).last("GENERATED_RESOURCE_SPEC_FILE")
                         : nullptr;
  if (spec != nullptr && state == JobState::Passed) {
    try {
      context_.lessee.declare_pools(context_.terms.adopt_spec(read_spec_file(*spec)));
    } catch (const UsageError& error) {
      state = JobState::Failed;
      launch.say(error.what());
      chronicle_.record(
          event::Settled{launch.step, state, "the resource spec that it generates is missing or invalid"});
    }
  }
  launch.reply(state, status, !repeats || options.repeat == Repeat::AfterTimeout);
  ctest_has_failure_ = ctest_has_failure_ || (!repeats && is_red(state));
  if (options.hidden) {
    progress_.probably_over(launch.step);
  } else if (!repeats) {
    progress_.over(launch.step);
  }
}

// A service needs what it depends on until it has shut down, and so do the processes that a dependent left.
bool Dispatcher::defer_release(std::size_t step) {
  const auto needs_it = [&](const Guardian& guardian) {
    using enum Guardian::Duty;
    const bool ends_with_hold = run_.plan.steps[guardian.step].leftovers == Leftovers::EndWithHold;
    return (guardian.duty == Serving || guardian.duty == Clearing ||
            (guardian.duty == Keeping && ends_with_hold)) &&
           guardian.step != step &&
           std::ranges::count(reachable_from(run_.plan, step, &Step::dependents), guardian.step) > 0;
  };
  const bool needed = run_.plan.steps[step].holds && std::ranges::any_of(guardians_.all(), needs_it);
  if (needed) {
    deferred_releases_.insert(step);
  }
  return needed;
}

// Ends what the step keeps, and once that is gone, its lease.
void Dispatcher::release_hold(std::size_t step) {
  if (!run_.plan.steps[step].holds || defer_release(step)) {
    return;
  }
  bool remains = false;
  for (Guardian& guardian : guardians_.all()) {
    if (guardian.step == step && guardian.duty != Guardian::Duty::Idle && !guardian.retiring) {
      remains = true;
      if (guardian.duty != Guardian::Duty::Running) {
        guardian.stop();
      }
    }
  }
  if (const auto state = steps_.find(step); !remains && state != steps_.end()) {
    if (state->second.held != 0 && !run_.plan.steps[step].is_service()) {
      chronicle_.record(event::Released{step});
    }
    release(state->second.held);
    state->second.grants.clear();
  }
}

void Dispatcher::follow_progress() {
  for (const std::size_t step : progress_.take_over()) {
    context_.lessee.declare_needs(context_.terms.retire(run_.plan.steps[step]));
  }
  for (const std::size_t step : std::exchange(deferred_releases_, {})) {
    release_hold(step);
  }
  for (const std::size_t step : progress_.take_drained()) {
    release_hold(step);
  }
  with_leases([&] { context_.lessee.publish(); });
}

}  // namespace interlock
