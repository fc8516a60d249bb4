#include "coordinator/dispatcher.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "launcher/protocol.hpp"
#include "platform/signals.hpp"

namespace interlock {

Dispatcher::Dispatcher(Context context)
    : run_(context.run),
      chronicle_(context.chronicle),
      context_(std::move(context)),
      progress_(run_, chronicle_),
      guardians_(context_.lessee.address()) {}

void Dispatcher::with_leases(const std::function<void()>& use) try {
  if (failure_.empty()) {
    use();
  }
} catch (const std::exception& error) {
  failure_ = fmt::format("leases cannot be taken: {}", error.what());
}

void Dispatcher::release(TicketId& ticket) {
  if (const TicketId id = std::exchange(ticket, 0); id != 0) {
    with_leases([&] { context_.lessee.release(id); });
  }
}

Launch* Dispatcher::running_launch(std::size_t step) {
  const auto found = std::ranges::find_if(launches_, [&](const Launch& launch) {
    return launch.step == step && launch.phase == Launch::Phase::Running;
  });
  return found == launches_.end() ? nullptr : &*found;
}

void Dispatcher::accept(Channel launcher, Message request) {
  const auto step = parse_number<std::size_t>(request.parts.at(launch::kStep));
  if (!step || *step >= run_.plan.steps.size()) {
    refuse_launch(launcher, "this test is not in the run's plan");
    return;
  }
  const auto outranked = std::ranges::find_if(launches_, [&](const Launch& other) {
    return context_.priorities[other.step] < context_.priorities[*step];
  });
  launches_.emplace(outranked, *step, std::move(launcher), std::move(request),
                    rules_of(run_, run_.plan.steps[*step]), steps_[*step].rounds);
  progress_.launched(*step);
}

// Ends a launch that has no attempt under way.
void Dispatcher::turn_away(Launch& launch, JobState state, const std::string& reason) {
  release(launch.ticket);
  const JobRecord& job = chronicle_.job(launch.step);
  // A failure that was about to be tried again stays the job's result.
  const bool keeps_result = state == JobState::NotRun && !job.attempts.empty() && job.attempts.back().end &&
                            is_red(job.attempts.back().end->state);
  if (keeps_result) {
    const auto last = *job.attempts.back().end;
    chronicle_.record(event::Settled{launch.step, last.state, last.reason});
  } else if (state != JobState::Blocked) {
    chronicle_.record(event::Settled{launch.step, state, reason});
  }
  launch.spared = job.attempts.empty() && run_.options.stop_on_failure && ctest_has_failure_;
  launch.say(fmt::format("{}: {}", state_name(state), reason));
  if (const auto root = job.root_cause; root && run_.plan.steps[*root].is_service()) {
    launch.say(log_ending(*root));
  }
  conclude(launch, state, {});
}

void Dispatcher::abandon(Launch& launch) {
  const int signal = launch.signal_received();
  const auto reason =
      signal == 0 ? "its launcher was killed" : "it was interrupted by " + signal_name(signal);
  if (launch.phase != Launch::Phase::Running) {
    turn_away(launch, JobState::Cancelled, reason);
    return;
  }
  for (Guardian& guardian : guardians_.all()) {
    if (guardian.duty == Guardian::Duty::Running && guardian.step == launch.step && !guardian.told_to_stop) {
      guardian.cancelled_because = reason;
      guardian.stop(signal == SIGINT);
    }
  }
}

void Dispatcher::read_guardian(Guardian& guardian) {
  Channel& channel = guardian.process.channel;
  while (const auto message = channel.poll()) {
    if (message->parts.at(0) == guard::kEnded) {
      on_report(guardian, decode_report(*message));
    } else if (message->parts[0] == guard::kReady) {
      on_ready(guardian);
    } else {
      on_clear(guardian);
    }
  }
  if (channel.closed() && !(guardian.retiring && guardian.duty == Guardian::Duty::Idle)) {
    // Its job's processes are now ours, and their lease must outlast them.
    lost_a_guardian_ = true;
    failure_ = failure_.empty() ? "a guardian process died" : failure_;
    if (Launch* launch = guardian.duty == Guardian::Duty::Running ? running_launch(guardian.step) : nullptr) {
      launch->say(failure_);
      launch->reply(JobState::Cancelled, {}, false);
    }
  }
}

Micros Dispatcher::watch(Poller& poller) {
  Micros due = std::min(look_again_at_, progress_.tick());
  follow_progress();
  for (Launch& launch : launches_) {
    poller.add(launch.handle());
    if (launch.phase == Launch::Phase::Waiting) {
      due = std::min(due, launch.clock->due());
    }
  }
  for (const Guardian& guardian : guardians_.all()) {
    poller.add(guardian.process.channel.handle());
  }
  with_leases([&] { due = std::min(due, context_.lessee.watch(poller)); });
  return due;
}

void Dispatcher::service(const Poller& poller) {
  with_leases([&] { context_.lessee.sync(poller); });
  for (Launch& launch : launches_) {
    if (launch.phase != Launch::Phase::Done && poller.ready(launch.handle()) && launch.poll_launcher()) {
      abandon(launch);
    }
  }
  for (Guardian& guardian : guardians_.all()) {
    if (poller.ready(guardian.process.channel.handle())) {
      read_guardian(guardian);
    }
  }
  guardians_.all().remove_if([](const Guardian& guardian) {
    return guardian.process.channel.closed() || (guardian.retiring && guardian.duty == Guardian::Duty::Idle);
  });
  follow_progress();
  admit();
  launches_.remove_if([](const Launch& launch) { return launch.phase == Launch::Phase::Done; });
}

void Dispatcher::stop_all(const std::string& reason) {
  cancelling_ = !reason.empty();
  closed_because_ = reason.empty() ? "the run has ended" : reason;
  // Launchers that got the same Ctrl-C say so, which spares their jobs a second signal.
  const Micros patient_until = steady_now() + kLauncherPatience;
  for (Launch& launch : launches_) {
    if (launch.phase == Launch::Phase::Running
            ? launch.ask_launcher(patient_until)
            : launch.phase != Launch::Phase::Done && launch.poll_launcher()) {
      abandon(launch);
    } else if (launch.phase == Launch::Phase::Queued || launch.phase == Launch::Phase::Waiting) {
      turn_away(launch, JobState::Cancelled, closed_because_);
    }
  }
  for (Guardian& guardian : guardians_.all()) {
    if (!guardian.told_to_stop) {
      guardian.cancelled_because = guardian.duty == Guardian::Duty::Running ? closed_because_ : reason;
      // A cancellation stops everything at once.
      if (!guardian.cancelled_because.empty() || !defer_release(guardian.step)) {
        guardian.stop();
      }
    }
  }
}

}  // namespace interlock
