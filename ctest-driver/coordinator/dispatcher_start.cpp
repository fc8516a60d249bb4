#include <fmt/core.h>

#include <algorithm>

#include "base/digest.hpp"
#include "base/environment.hpp"
#include "coordinator/dispatcher.hpp"
#include "lease/run_variable.hpp"
#include "model/program_lookup.hpp"

namespace interlock {
namespace {

constexpr Micros kStoppedRunInterval = 250 * kMillisecond;
constexpr const char* kFreeSlot = "a free slot";

WaitKind wait_kind(TicketState state) {
  if (state == TicketState::Granted) {
    return WaitKind::Running;
  }
  return state == TicketState::Held ? WaitKind::Held : WaitKind::Queued;
}

LeftoverOrder leftover_order(Leftovers leftovers) {
  if (leftovers == Leftovers::EndNow) {
    return LeftoverOrder::EndNow;
  }
  return leftovers == Leftovers::Leave ? LeftoverOrder::Leave : LeftoverOrder::KeepUntilStop;
}

// CTest runs a cleanup even if its setup never got its leases. What it cleans may then be another run's.
void borrow_claims_of_setup(Step& cleanup, const Step& setup) {
  const Strings& cleaned = cleanup.job->native.fixtures_cleanup;
  if (std::ranges::find_first_of(cleaned, setup.job->native.fixtures_setup) == cleaned.end()) {
    return;
  }
  for (EffectiveClaim claim : setup.claims) {
    if (std::exchange(claim.kept, false) &&
        std::ranges::count(cleanup.claims, claim.resource, &Claim::resource) == 0) {
      cleanup.claims.push_back(claim);
    }
  }
}

event::Started start_event(std::size_t step, const Strings& command, const Grants& grants,
                           const Resources& resources) {
  event::Started started{.job = step, .span_id = random_hex(16), .argument_count = command.size() - 1};
  for (std::size_t at = 1; at < command.size(); ++at) {
    started.argument_bytes += command[at].size();
  }
  for (const auto& [resource, shares] : grants) {
    if (resources.at(resource).pool.naming != "counted") {
      auto& granted = started.items.emplace_back(GrantedItems{resource});
      std::ranges::transform(shares, std::back_inserter(granted.items), &Item::id);
    }
  }
  return started;
}

}  // namespace

std::int64_t Dispatcher::slots_for(const Launch& launch) const {
  return run_.request ? std::min<std::int64_t>(step_of(launch).job->native.processors, run_.request->slots)
                      : 0;
}

// Only `interlock run` counts slots here; it gives CTest spare ones for the jobs that wait.
std::int64_t Dispatcher::free_slots() const {
  std::int64_t free = run_.request ? run_.request->slots : 0;
  for (const Launch& launch : launches_) {
    free -= launch.phase == Launch::Phase::Running ? slots_for(launch) : 0;
  }
  return free;
}

void Dispatcher::admit() {
  look_again_at_ = kNever;
  if (run_.options.stop_on_failure && progress_.any_failed() && closed_because_.empty()) {
    closed_because_ = "the run stopped at its first failure";
  }
  // CTest thinks that a job it killed is gone, and the next test may count on that.
  const bool winding_down = std::ranges::any_of(guardians_.all(), [](const Guardian& guardian) {
    return guardian.duty == Guardian::Duty::Running && guardian.told_to_stop;
  });
  std::int64_t free = free_slots();
  bool others_wait = false;
  // Those that already have a place in the queue get the next slot.
  for (const auto phase : {Launch::Phase::Waiting, Launch::Phase::Queued}) {
    for (Launch& launch : launches_) {
      if (launch.phase != phase) {
        continue;
      }
      if (progress_.is_serving(launch.step)) {
        conclude(launch, JobState::Passed, {});
      } else if (progress_.block_unless_ready(launch.step)) {
        turn_away(launch, JobState::Blocked, chronicle_.job(launch.step).reason);
      } else if (!closed_because_.empty()) {
        turn_away(launch, JobState::NotRun, closed_because_);
      } else if (phase == Launch::Phase::Waiting || (!winding_down && slots_for(launch) <= free)) {
        if (phase == Launch::Phase::Queued) {
          request_leases(launch);
        }
        free -= try_start(launch, !winding_down && slots_for(launch) <= free) ? slots_for(launch) : 0;
      }
      if (launch.phase == Launch::Phase::Queued || launch.phase == Launch::Phase::Waiting) {
        launch.mark_wait();
        others_wait = true;
      } else if (others_wait) {
        look_again_at_ =
            steady_now();  // Its leaving the queue may free one already passed over, and rings no bell
      }
    }
  }
}

void Dispatcher::request_leases(Launch& launch) {
  const Step& step = step_of(launch);
  chronicle_.record(event::Requested{launch.step});
  // A cleanup runs even if its service never started, and must then take the resource itself.
  const auto service_holds = [&](const std::string& resource) {
    return std::ranges::any_of(steps_, [&](const auto& entry) {
      const Step& other = run_.plan.steps[entry.first];
      return entry.second.held != 0 && other.is_service() &&
             std::ranges::count(other.claims, resource, &Claim::resource) > 0 &&
             std::ranges::count(reachable_from(run_.plan, entry.first, &Step::dependents), launch.step) > 0;
    });
  };
  Step asked{.job = step.job, .claims = step.claims, .runs_alone = step.runs_alone};
  for (EffectiveClaim& claim : asked.claims) {
    claim.through_service = claim.through_service && service_holds(claim.resource);
  }
  for (const std::size_t earlier : step.after) {
    if (const auto state = steps_.find(earlier); state == steps_.end() || state->second.held == 0) {
      borrow_claims_of_setup(asked, run_.plan.steps[earlier]);
    }
  }
  Ticket ticket = context_.terms.ticket_for(asked);
  // What an earlier job left on an item is there for its dependents.
  const auto has_pool = [&](const EffectiveClaim& claim) {
    return context_.terms.resources().contains(claim.resource);
  };
  const Grants upstream = std::ranges::any_of(step.claims, has_pool)
                              ? grants_of(upstream_with_items(launch.step, false))
                              : Grants();
  for (std::size_t at = 0; at < step.claims.size() && !step.is_service(); ++at) {
    if (const auto shares = upstream.find(step.claims[at].resource); shares != upstream.end()) {
      std::ranges::transform(shares->second, std::back_inserter(ticket.claims[at].preferred), &Item::id);
    }
  }
  // Time in which CTest had no slot for the job, because others were running, is not time in the queue.
  const auto bound = context_.limits.bound ? context_.limits.bound : step.job->policy().queue_timeout;
  launch.clock.emplace(steady_now(), bound ? std::optional(last_job_end_ + *bound) : std::nullopt,
                       context_.limits.stall);
  launch.last_wait.clear();
  launch.phase = Launch::Phase::Waiting;
  if (!step.is_orchestrator()) {
    static TicketId last = 0;
    launch.ticket = ticket.id = ++last;
    with_leases([&] { context_.lessee.request(std::move(ticket)); });
  }
}

void Dispatcher::note_blockage(Launch& launch, const Blockage& blockage) {
  const auto text = blockage_text(blockage);
  if (std::exchange(launch.last_wait, text) != text) {
    chronicle_.record(event::Waiting{launch.step,
                                     wait_kind(blockage.state),
                                     blockage.resource,
                                     {blockage.run, blockage.job, blockage.workspace},
                                     "waiting for " + text,
                                     blockage.alone_by_default});
  }
  launch.clock->observe(blockage, steady_now());
  if (launch.clock->take_announcement(steady_now())) {
    context_.announce(fmt::format("'{}' is waiting for {}", step_of(launch).job->name, text));
  }
}

bool Dispatcher::try_start(Launch& launch, bool slot_is_free) {
  Lessee& lessee = context_.lessee;
  std::optional<std::vector<Shares>> shares;
  std::optional<Blockage> blockage;
  if (step_of(launch).is_orchestrator()) {
    shares.emplace();
  }
  // A run that was suspended while it waited must not take a lease that it cannot use.
  if (!launch.last_wait.empty() && is_stopped(context_.ctest).value_or(false)) {
    with_leases([&] { lessee.park(launch.ticket); });
    look_again_at_ = steady_now() + kStoppedRunInterval;
    launch.clock->pause_until(look_again_at_);
    return false;
  }
  // Looking again would take back the place of a ticket that others have parked, and hold them up anew.
  if (!slot_is_free && launch.last_wait == kFreeSlot) {
    launch.clock->pause_until(kNever);
    return false;
  }
  const auto look = [&] {
    blockage = lessee.blockage_of(launch.ticket);
    if (!blockage && slot_is_free) {
      const Micros deadline = launch.rules.timeout_was_set ? steady_now() + launch.rules.attempt.timeout : 0;
      shares = lessee.take(launch.ticket, guardians_.idle_guardian().token, deadline);
      blockage = shares ? std::nullopt : lessee.blockage_of(launch.ticket);
      look_again_at_ = shares || blockage ? look_again_at_ : steady_now();
    }
    if (blockage) {
      note_blockage(launch, *blockage);
    }
  };
  if (!shares) {
    with_leases(look);
  }
  if (blockage && launch.clock->expired(steady_now())) {
    with_leases([&] {
      lessee.clear_the_way();
      look();
    });
  }
  if (shares && slot_is_free && failure_.empty()) {
    start(launch, guardians_.idle_guardian(), *shares);
    return launch.phase == Launch::Phase::Running;
  }
  if (blockage && launch.clock->expired(steady_now())) {
    turn_away(launch, JobState::QueueTimeout, launch.clock->expiry_text(*blockage));
  } else if (!blockage) {
    launch.clock->pause_until(kNever);
    if (const std::string text = kFreeSlot; !slot_is_free && std::exchange(launch.last_wait, text) != text) {
      chronicle_.record(
          event::Waiting{.job = launch.step, .kind = WaitKind::Slot, .reason = "waiting for " + text});
    }
  }
  return false;
}

// Nearest first. An order that the plan added to keep jobs apart passes nothing on.
Indexes Dispatcher::upstream_with_items(std::size_t step, bool services_only) const {
  const auto& steps = run_.plan.steps;
  const auto holds_items = [](const auto& entry) { return !entry.second.grants.empty(); };
  if (steps[step].after.empty() || std::ranges::none_of(steps_, holds_items)) {
    return {};
  }
  Indexes found{step};
  std::vector<bool> seen(steps.size());
  for (std::size_t at = 0; at < found.size(); ++at) {  // NOLINT(modernize-loop-convert): it grows
    for (const std::size_t earlier : steps[found[at]].after) {
      if (!seen[earlier] && std::ranges::binary_search(steps[earlier].dependents, found[at])) {
        seen[earlier] = true;
        found.push_back(earlier);
      }
    }
  }
  std::erase_if(found, [&](std::size_t at) {
    return at == step || !steps_.contains(at) || (services_only && !progress_.is_serving(at));
  });
  return found;
}

Grants Dispatcher::grants_of(const Indexes& steps) const {
  Grants all;
  for (const std::size_t step : steps) {
    for (const auto& [resource, shares] : steps_.at(step).grants) {
      all[resource].insert(all[resource].end(), shares.begin(), shares.end());
    }
  }
  return all;
}

Grants Dispatcher::own_grants(const Step& step, const std::vector<Shares>& shares) const {
  Grants grants;
  for (std::size_t at = 0; at < step.claims.size(); ++at) {
    const EffectiveClaim& claim = step.claims[at];
    const auto resource = context_.terms.resources().find(claim.resource);
    if (resource != context_.terms.resources().end() && (!claim.through_service || !shares[at].empty()) &&
        claim.origin != ClaimOrigin::MachineJobs) {
      grants[claim.resource] = claim.shared ? resource->second.pool.items : shares[at];
    }
  }
  return grants;
}

void Dispatcher::start(Launch& launch, Guardian& guardian, const std::vector<Shares>& shares) {
  const Step& step = step_of(launch);
  Spawn request = launch.spawn_request();
  request.directory = run_.tree.directory_of(step.index_in_graph);
  const auto program = find_test_program(request.command[0], request.directory, run_.tree.configuration);
  if (!program) {
    turn_away(launch, JobState::Errored, "its program was not found");
    return;
  }
  request.command[0] = *program;

  const Resources& resources = context_.terms.resources();
  Grants grants = own_grants(step, shares);
  steps_[launch.step].grants = step.holds ? grants : Grants();
  const Indexes services = upstream_with_items(launch.step, true);
  grants.merge(grants_of(services));
  for (const std::size_t service : services) {
    pass_service_items(request.environment, run_.plan.steps[service].job->name, steps_.at(service).grants,
                       resources);
  }
  tidy_for_test(request.environment, run_, step, grants);
  pass_items(request.environment, grants, resources);

  GuardianOrder order{launch.attempt_rules(), launch.rules.verdict, leftover_order(step.leftovers)};
  if (const auto& variable = step.job->policy().ready_port_variable) {
    order.attempt.readiness->port =
        parse_number<std::uint16_t>(find_variable(request.environment, *variable).value_or("")).value_or(0);
    if (order.attempt.readiness->port == 0) {
      turn_away(launch, JobState::Errored,
                fmt::format("its READY_PORT variable {} does not hold one port", *variable));
      return;
    }
  }
  auto started = start_event(launch.step, request.command, grants, resources);
  started.log = log_name(launch.step, step.job->name, chronicle_.job(launch.step).attempts.size() + 1);
  started.executable = chronicle_.note_executable(*program);
  if (step.leftovers != Leftovers::Leave) {
    set_variable(request.environment, kRunIdsVariable, run_ids_for_jobs(chronicle_.run().plan.run_id));
  }
  set_variable(request.environment, "TRACEPARENT",
               fmt::format("00-{}-{}-01", chronicle_.run().plan.trace_id, started.span_id));
  guardian = {std::move(guardian.process),       guardian.token,
              Guardian::Duty::Running,           launch.step,
              chronicle_.folder() / started.log, std::exchange(launch.ticket, 0)};
  order.attempt.log = guardian.log.string();
  launch.phase = Launch::Phase::Running;
  launch.mark_start();
  chronicle_.record(started);
  guardian.process.channel.send(encode_order(order, std::move(request)));
}

}  // namespace interlock
