#include "supervise/guardian.hpp"

#include "base/error.hpp"
#include "lease/run_variable.hpp"
#include "platform/signals.hpp"
#include "platform/temp_store.hpp"
#include "supervise/guardian_protocol.hpp"

namespace interlock {
namespace {

AttemptControl::Order read_order(Channel& channel) {
  const auto message = channel.poll();
  if (message && message->parts.at(0) == guard::kStopInterrupted) {
    return AttemptControl::Order::StopInterrupted;
  }
  return message || channel.closed() ? AttemptControl::Order::Stop : AttemptControl::Order::Continue;
}

NetworkMiss miss_since(const NetworkMisses& before, const Sandbox& sandbox) try {
  const NetworkMisses now = sandbox.network_misses();
  if (now.outside > before.outside) {
    return NetworkMiss::Outside;
  }
  return now.closed_ports > before.closed_ports ? NetworkMiss::ClosedPort : NetworkMiss::None;
} catch (const std::system_error&) {
  return NetworkMiss::None;  // The verdict does not depend on it
}

// Returns whether the guardian can take another job.
bool guard_job(ProcessTree& tree, Channel& channel, const RunAddress& run, Message message) {
  auto [order, request] = decode_order(std::move(message));
  // A warden anchors the caller's group. `interlock exec` cannot, since it is in that group itself.
  if (joins_group_of(request, parent_process())) {
    tree.anchor_group_of(parent_process());
  }
  if (order.attempt.orchestrates) {
    mark_as_orchestrator(run.run, request.environment);
  }
  const auto sandbox = request.sandbox;
  const auto misses_before = sandbox && !order.sandbox_is_new ? sandbox->network_misses() : NetworkMisses();
  const bool is_inside = order.moves_guardian_into(sandbox);
  if (is_inside) {
    std::exchange(request.sandbox, nullptr)->take_in_this_process();
  }
  static const ProcessToken own_token = token_of(own_process());
  const bool under_lease = !order.attempt.orchestrates && order.leftovers != LeftoverOrder::Leave;
  Heartbeat heartbeat(run, own_token, own_token, under_lease);
  Judge judge(order.verdict, order.attempt.most_groups);
  const auto observer = order.watch ? std::make_unique<Observer>(*order.watch) : nullptr;
  GuardianReport report;
  const AttemptControl control{channel.handle(),
                               [&] { return read_order(channel); },
                               [&] { channel.send({{std::string(guard::kReady)}}); },
                               [&](std::string_view output) { judge.read(output); },
                               &heartbeat,
                               observer.get(),
                               [&](const ExitStatus& status) {
                                 report.verdict = judge.verdict(status);
                                 return report.verdict.detail;
                               }};
  AttemptRunner runner(tree, order.attempt, control);
  report.result = runner.run(std::move(request));
  const bool passed = report.result.end == AttemptEnd::Exited && report.verdict.state == JobState::Passed;
  if (sandbox && report.result.end != AttemptEnd::Stopped && (!passed || order.reports_misses_of_a_pass)) {
    report.miss = miss_since(misses_before, *sandbox);
  }
  if (observer) {
    observer->end_test(report.result.leftovers);
  }
  if (!report.result.leftovers) {
    heartbeat.remove();
  }
  channel.send(encode_report(report));
  if (!report.result.leftovers) {
    return !is_inside;
  }
  if (order.leftovers != LeftoverOrder::EndNow) {
    runner.keep_leftovers();
  }
  const bool leaves_processes = order.leftovers == LeftoverOrder::Leave && tree.reap();
  if (!leaves_processes) {
    runner.end_leftovers();
  }
  if (observer) {
    observer->end_leftovers(leaves_processes);
  }
  if (leaves_processes) {
    tree.leave_session();
  }
  heartbeat.remove();
  channel.send({{std::string(guard::kClear)}});
  return !leaves_processes && !is_inside;
}

}  // namespace

Helper start_guardian(const RunAddress& address, const Handle& ledger_mark) {
  Helper guardian = start_helper("__guardian");
  Message join{address.to_strings()};
  if (ledger_mark) {
    join.handles.push_back({0, duplicate(ledger_mark)});
  }
  guardian.channel.send(join);
  // If this process died sooner, the run's leases could lapse before the guardian started its job.
  if (const auto reply = guardian.channel.receive(); !reply || reply->parts.at(0) != guard::kReady) {
    throw Error(reply ? "a guardian cannot join the run: " + reply->parts[0] : "a guardian process died");
  }
  return guardian;
}

int guardian_main() {
  ignore_incidental_signals();
  // Dying would deny the job its grace period. A signal meant for the run also reaches the coordinator.
  const StopSignals never_read;
  raise_descriptor_limit();
  Channel channel = helper_channel();
  ProcessTree tree;
  const auto join = channel.receive();  // It keeps the ledger's mark open
  if (!join) {
    return 0;
  }
  const auto run = RunAddress::from_strings(join->parts);
  std::optional<RunLock> run_lock;
  try {
    run_lock.emplace(run, RunLock::Role::Further);
  } catch (const std::exception& error) {
    channel.send({{error.what()}});
    return 1;
  }
  channel.send({{std::string(guard::kReady)}});
  try {
    // A stop that arrives after its job has ended means nothing.
    while (auto message = channel.receive()) {
      if (message->parts.at(0) == guard::kRun && !guard_job(tree, channel, run, std::move(*message))) {
        break;
      }
    }
  } catch (...) {
    tree.kill_all();
    throw;
  }
  clear_abandoned_stores();  // If the run was killed, this may be its last process
  return 0;
}

}  // namespace interlock
