#include "coordinator/whole_run.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "coordinator/lease_terms.hpp"
#include "coordinator/run_token.hpp"
#include "coordinator/sole_lease.hpp"
#include "emit/native_form.hpp"
#include "evidence/folder.hpp"
#include "platform/signals.hpp"

namespace interlock {
namespace {

// Each resource is taken whole, since CTest alone decides which item a test uses.
Ticket all_claims(const PlannedRun& run, const LeaseTerms& terms) {
  std::map<std::string, bool> shared;
  for (const Step& step : run.plan.steps) {
    const Ticket ticket = terms.ticket_for(step);
    for (std::size_t at = 0; at < ticket.claims.size() && step.will_run(); ++at) {
      const ClaimOrigin origin = step.claims[at].origin;
      if (origin != ClaimOrigin::SameTest) {
        bool& all_share = shared.emplace(ticket.claims[at].resource, true).first->second;
        all_share = all_share && ticket.claims[at].shared && origin != ClaimOrigin::SameProject;
      }
    }
  }
  Ticket ticket{.job = "memory check"};
  for (const auto& [resource, is_shared] : shared) {
    ticket.claims.push_back({resource, is_shared});
  }
  return ticket;
}

void hold_until_finished(Lessee& lessee, const Listener& listener, const Handle& ctest_ended) {
  Channel finisher;
  while (ctest_ended && !wait_readable(ctest_ended, 0) && !finisher.receive()) {
    Poller poller;
    poller.add(listener.handle());
    poller.add(ctest_ended);
    poller.wait(kNever);
    finisher = listener.accept();
  }
  lessee.leave();
  finisher.send(
      {{"0", "interlock: the memory check held all of its tests' claims at once, and leaves no evidence\n"}});
}

void hold_whole_run(Channel& hook, ProcessId ctest, const fs::path& recording) {
  const ProcessToken token = token_of(ctest);
  const Handle ctest_ended = watch_process(token);
  const auto run = plan_for_ctest(ctest, recording);
  const auto run_id = new_run_id();
  const Listener listener;
  const auto code =
      native_form(*run, NativeExclusion::Backing::OneAtATime, "services do not run under a memory check") +
      RunToken{token, listener.address(), token_of(own_process())}.cmake_code();
  Ticket ticket = all_claims(*run, LeaseTerms(*run, run_id));
  ticket.guardian = token;
  Lessee lessee(open_lock_folder(), run_id, {run->tree.workspace.string(), token});
  const auto lease =
      wait_for_sole_lease(lessee, std::move(ticket), read_queue_limits(std::nullopt), ctest_ended,
                          [&](const std::string& line) { write_to_console_of(token, line); });
  if (!lease.shares) {
    lessee.leave();
    throw Error("the memory check did not start: " + lease.expired_because);
  }
  hook.send({{"0", code}});
  hold_until_finished(lessee, listener, ctest_ended);
}

}  // namespace

int whole_run_main() {
  ignore_incidental_signals();
  Channel hook = helper_channel();
  try {
    if (const auto order = hook.receive()) {
      hold_whole_run(hook, std::stoll(order->parts.at(0)), order->parts.at(1));
    }
  } catch (const std::exception& error) {
    hook.send({{std::to_string(exit_status_for(error)), error.what()}});
  }
  return 0;
}

}  // namespace interlock
