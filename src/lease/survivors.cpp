#include "lease/survivors.hpp"

#include <algorithm>
#include <set>

#include "lease/run_variable.hpp"

namespace interlock {
namespace {

// The heartbeat in which waiters pass on whom they found. A process that was found only through its parent
// would otherwise be lost to a later waiter once that parent has ended.
constexpr const char* kFoundByWaiters = "survivors";
constexpr const char* kExcused = "excused";
// For survivors that move to a new process faster than they can be watched.
constexpr Micros kUnwatchedInterval = 100 * kMillisecond;

void drop_own_processes(std::vector<ProcessSample>& processes, const ProcessToken& starter) {
  if (processes.empty()) {
    return;
  }
  std::set<ProcessId> own;
  for (const ProcessId id : ids_in(sample_trees({token_of(own_process()), starter}))) {
    own.insert(id);
  }
  for (const ProcessId root : {own_process(), process_named(starter).value_or(own_process())}) {
    std::ranges::copy(ancestors_of(root), std::inserter(own, own.end()));
  }
  std::erase_if(processes, [&](const ProcessSample& process) { return own.contains(process.id); });
}

// Says whether some are still to be excused.
bool drop_excused(std::vector<ProcessSample>& processes, const RunAddress& run) {
  const HeartbeatRecord excused = read_heartbeat(run, kExcused);
  const auto ids = ids_in(sample_trees(excused.processes));
  if (steady_now() < excused.deadline) {
    return !ids.empty();
  }
  std::erase_if(processes,
                [&](const ProcessSample& process) { return std::ranges::count(ids, process.id) > 0; });
  return false;
}

std::vector<ProcessSample> search_machine(const RunAddress& run, const ProcessToken& starter,
                                          std::vector<ProcessToken> known) {
  // The known are sampled first. If one forks and exits later, the search by environment finds its child.
  std::ranges::move(read_all_heartbeats(run).processes, std::back_inserter(known));
  known = tokens_in(sample_trees(known));
  const auto marked = find_by_environment(
      [&](ProcessId, const Strings& environment) { return is_under_leases_of(run.run, environment); });
  std::ranges::transform(marked, std::back_inserter(known), token_of);
  auto survivors = sample_trees(known);
  // One that has ended since may have forked first, so it counts until the next search.
  for (const ProcessId id : marked) {
    if (std::ranges::count(survivors, id, &ProcessSample::id) == 0) {
      survivors.push_back({id});
    }
  }
  drop_own_processes(survivors, starter);
  std::ranges::sort(survivors, {}, &ProcessSample::id);
  return survivors;
}

}  // namespace

std::vector<ProcessId> find_survivors(const RunAddress& run) {
  auto survivors = search_machine(run, {}, {});
  drop_excused(survivors, run);
  return ids_in(survivors);
}

void set_survivors(const RunAddress& run, const std::string& owner,
                   const std::vector<ProcessToken>& processes, Micros from) {
  write_heartbeat(run, owner, {.processes = processes});
  const auto kept = ids_in(sample_trees(processes));
  auto others = search_machine(run, {}, {});
  std::erase_if(others, [&](const ProcessSample& other) { return std::ranges::count(kept, other.id) > 0; });
  write_heartbeat(run, kExcused, {.deadline = from, .processes = tokens_in(others)});
}

std::vector<ProcessId> find_leftovers(const RunAddress& run, const Ticket& ticket) {
  return ticket.holds_for_leftovers() ? ids_in(sample_trees(read_heartbeat(run, ticket.guardian).processes))
                                      : std::vector<ProcessId>();
}

bool SurvivorWatch::refresh() {
  const auto known = tokens_in(survivors_);
  auto survivors = sample_trees(known);
  drop_own_processes(survivors, starter_);
  bool is_bounded = drop_excused(survivors, run_);
  if (survivors.empty()) {
    survivors = search_machine(run_, starter_, known);
    is_bounded = drop_excused(survivors, run_);
  }
  const auto tokens = tokens_in(survivors);
  if (!tokens.empty() && tokens != known) {
    // Another user's waiter may have found some that this one cannot.
    auto all = read_heartbeat(run_, kFoundByWaiters).processes;
    all.insert(all.end(), tokens.begin(), tokens.end());
    write_heartbeat(run_, kFoundByWaiters, {.processes = tokens_in(sample_trees(all))});
  }
  progress_ += survivors == survivors_ && !is_bounded ? 0 : 1;
  survivors_ = std::move(survivors);
  one_ended_ = tokens.empty() ? Handle() : watch_process(tokens.front());
  refreshed_at_ = steady_now();
  return !survivors_.empty();
}

std::vector<ProcessId> SurvivorWatch::ids() const {
  return ids_in(survivors_);
}

Micros SurvivorWatch::watch(Poller& poller) const {
  poller.add(one_ended_);
  return one_ended_ ? kNever : refreshed_at_ + kUnwatchedInterval;
}

bool SurvivorWatch::is_due(const Poller& poller) const {
  return one_ended_ ? poller.ready(one_ended_) : steady_now() >= refreshed_at_ + kUnwatchedInterval;
}

}  // namespace interlock
