#include "evidence/combine.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "evidence/folder.hpp"

namespace interlock {
namespace {

int severity(JobState state) {
  constexpr std::array kMildestFirst{JobState::Pending, JobState::NotRun,    JobState::Skipped,
                                     JobState::Passed,  JobState::Cancelled, JobState::Blocked};
  return static_cast<int>(std::ranges::find(kMildestFirst, state) - kMildestFirst.begin());
}

void add_unless_present(Strings& texts, const std::string& text) {
  if (!text.empty() && std::ranges::find(texts, text) == texts.end()) {
    texts.push_back(text);
  }
}

RunPlan combined_plan(const std::vector<RunRecord>& parts) {
  RunPlan plan{.started_at = kNever, .scope = parts.back().plan.scope};
  std::set<std::string_view> seen;
  Strings hosts;
  for (const auto& part : parts) {
    for (std::size_t job = 0; job < part.jobs.size(); ++job) {
      if (part.reports(job) && seen.insert(part.plan.jobs[job].id).second) {
        plan.jobs.push_back(part.plan.jobs[job]);
      }
    }
    std::ranges::copy_if(part.plan.groups, std::back_inserter(plan.groups),
                         [&](const PlannedGroup& group) { return seen.insert(group.id).second; });
    for (const auto& limitation : part.plan.limitations) {
      add_unless_present(plan.limitations, limitation);
    }
    add_unless_present(hosts, part.plan.scope.host);
    plan.started_at = std::min(plan.started_at, part.plan.started_at);
    plan.fail_on_flaky = plan.fail_on_flaky || part.plan.fail_on_flaky;
  }
  plan.limitations.push_back(
      fmt::format("Merged from {}. Times come from each host's own clock.", counted(parts.size(), "run")));
  plan.scope.host = join(hosts, ", ");
  plan.scope.caller = "interlock merge";
  plan.scope.shard.reset();
  return plan;
}

void add_history(RunRecord& whole, JobRecord& into, const RunRecord& part, std::size_t job) {
  const auto origin = whole.origins.size() - 1;
  const auto& from = part.jobs[job];
  const auto declared = std::make_shared<const PlannedJob>(part.plan.jobs[job]);
  for (auto attempt : from.attempts) {
    const auto digest = part.digests.find(attempt.start.executable);
    attempt.start.executable = whole.digests.size();
    whole.digests[attempt.start.executable] = digest == part.digests.end() ? "" : digest->second;
    if (!attempt.start.log.empty()) {
      attempt.start.log =
          (part_place("", origin + 1).logs / fs::path(attempt.start.log).filename()).generic_string();
    }
    attempt.origin = origin;
    attempt.declared = declared;
    into.attempts.push_back(std::move(attempt));
  }
  for (auto wait : from.waits) {
    wait.origin = origin;
    into.waits.push_back(std::move(wait));
  }
  if (from.queued_at) {
    into.queued_at = std::min(*from.queued_at, into.queued_at.value_or(kNever));
  }
  into.ended_at = std::max(into.ended_at, from.ended_at);
  into.released_at = std::max(into.released_at, from.released_at);
  into.past_queue_time += from.past_queue_time;
  into.leaked = into.leaked || from.leaked;
}

void add_part(RunRecord& whole, const RunRecord& part) {
  // A parent lies in the trace that the part belonged to.
  whole.origins.push_back({part.plan.run_id,
                           part.plan.trace_id == whole.plan.trace_id ? part.plan.parent_span_id : "",
                           part.plan.scope});
  const auto index_in_whole = [&](std::size_t job) { return whole.indexes.at(part.plan.jobs[job].id); };
  for (std::size_t job = 0; job < part.jobs.size(); ++job) {
    if (!part.reports(job)) {
      continue;
    }
    const auto& from = part.jobs[job];
    auto& into = whole.jobs[index_in_whole(job)];
    add_history(whole, into, part, job);
    const bool rerun = !part.plan.scope.shard && from.state != JobState::NotRun;
    if (rerun || severity(from.state) > severity(into.state)) {
      into.state = from.state;
      into.reason = from.reason;
      into.root_cause = from.root_cause ? whole.index_of(part.plan.jobs[*from.root_cause].id) : std::nullopt;
    }
  }
  for (auto transition : part.transitions) {
    transition.job = index_in_whole(transition.job);
    whole.transitions.push_back(std::move(transition));
  }
  whole.latest = std::max(whole.latest, part.latest);
}

// Each run's ending counts, cancellation most. A rerun answers for the endings before it, since their jobs
// speak for themselves. It cannot answer for a run that was cut short and does not say which jobs it had.
void set_ending(RunRecord& whole, const std::vector<RunRecord>& parts) {
  using event::Ending;
  const bool rerun = !parts.back().plan.scope.shard;
  Strings reasons;
  whole.ending = Ending::Completed;
  for (const auto& part : parts) {
    if (rerun && &part != &parts.back() && !part.jobs.empty() && !part.plan.selection_unknown) {
      continue;
    }
    if (part.ending != Ending::Completed && whole.ending != Ending::Cancelled) {
      whole.ending = part.ending;
    }
    const auto& shard = part.plan.scope.shard;
    if (!part.reason.empty()) {
      reasons.push_back(shard ? fmt::format("shard {}/{}: {}", shard->index, shard->count, part.reason)
                              : part.reason);
    }
  }
  whole.reason = join(reasons, "; ");
}

// A pass after a new commit or a rebuild is a fix, not flakiness.
bool failed_unchanged(const RunRecord& whole, const JobRecord& job) {
  const auto revision = [&](const Attempt& attempt) {
    return std::tie(whole.origins[attempt.origin].scope.commit, whole.digests.at(attempt.start.executable));
  };
  // A pass without an attempt, as under a memory check, does not say what was run.
  if (job.attempts.empty() || (job.attempts.back().end && is_red(job.attempts.back().end->state))) {
    return false;
  }
  const auto& last = job.attempts.back();
  return std::ranges::any_of(job.attempts, [&](const Attempt& attempt) {
    return attempt.end && is_red(attempt.end->state) &&
           (attempt.origin == last.origin || revision(attempt) == revision(last));
  });
}

}  // namespace

PartPlace part_place(const fs::path& merged, std::size_t number) {
  return {merged / kPartsFolder / std::to_string(number), merged / kLogFolder / std::to_string(number)};
}

std::vector<PartPlace> part_places(const fs::path& folder) {
  std::vector<PartPlace> places;
  while (fs::exists(part_place(folder, places.size() + 1).records)) {
    places.push_back(part_place(folder, places.size() + 1));
  }
  return places.empty() ? std::vector<PartPlace>{{folder, folder / kLogFolder}} : places;
}

RunRecord combine_runs(const std::vector<RunRecord>& parts, const std::string& run_id,
                       const std::string& trace_id) {
  RunRecord whole(combined_plan(parts));
  whole.plan.run_id = run_id;
  whole.plan.trace_id = trace_id;
  whole.origins.clear();
  for (const auto& part : parts) {
    add_part(whole, part);
  }
  std::ranges::stable_sort(whole.transitions, {}, &Transition::at);
  for (auto& job : whole.jobs) {
    job.flaky = job.state == JobState::Passed && failed_unchanged(whole, job);
  }
  set_ending(whole, parts);
  return whole;
}

}  // namespace interlock
