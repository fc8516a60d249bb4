#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/job_lookup.hpp"
#include "evidence/abridging.hpp"
#include "evidence/critical_path.hpp"
#include "evidence/delays.hpp"
#include "evidence/failed_beside.hpp"
#include "evidence/fragments.hpp"
#include "evidence/parts.hpp"
#include "evidence/sandboxes.hpp"
#include "evidence/stretches.hpp"
#include "evidence/summary.hpp"
#include "report/explain.hpp"

namespace interlock {
namespace {

constexpr std::size_t kListedPerJob = 10;

Stretch attempt_time(const JobRecord& job, const Attempt& attempt, Micros now) {
  return {attempt.started_at, job.is_running(attempt) ? now : attempt.ended_at};
}

// The jobs that ran while this one did, in the same shard or rerun.
std::vector<std::size_t> overlapping_jobs(const RunRecord& run, std::size_t index, Micros now) {
  std::map<std::size_t, std::vector<Stretch>> attempts;
  for (const auto& attempt : run.jobs[index].attempts) {
    attempts[attempt.origin].push_back(attempt_time(run.jobs[index], attempt, now));
  }
  std::map<std::size_t, Stretches> running(attempts.begin(), attempts.end());
  std::vector<std::size_t> others;
  for (std::size_t other = 0; other < run.jobs.size(); ++other) {
    const auto overlaps = [&](const Attempt& attempt) {
      const auto& ours = running[attempt.origin];
      return attempt.ran() && ours.overlap(attempt_time(run.jobs[other], attempt, now)) > 0;
    };
    if (other != index && std::ranges::any_of(run.jobs[other].attempts, overlaps)) {
      others.push_back(other);
    }
  }
  return others;
}

bool on_critical_path(const RunRecord& run, std::size_t job) {
  return run.finished() && std::ranges::count(critical_path(run), job, &PathStep::job) > 0;
}

void add_prerequisite_lines(Strings& lines, const RunRecord& run, std::size_t index) {
  if (const auto cause = run.jobs[index].root_cause) {
    lines.push_back("Root cause, " + root_cause_text(run, {*cause, {}}));
  }
  std::vector<std::size_t> needed;
  for (const auto& id : run.plan.jobs[index].depends_on) {
    std::ranges::copy(run.jobs_of(id), std::back_inserter(needed));
  }
  std::ranges::sort(needed);
  needed.erase(std::unique(needed.begin(), needed.end()), needed.end());
  std::stable_partition(needed.begin(), needed.end(),
                        [&](std::size_t job) { return run.jobs[job].state != JobState::Passed; });
  Strings texts;
  for (std::size_t at = 0; at < std::min(needed.size(), kListedPerJob); ++at) {
    texts.push_back(fmt::format("{} ({})", shortened(run.plan.jobs[needed[at]].name),
                                state_name(run.jobs[needed[at]].state)));
  }
  if (!needed.empty()) {
    lines.push_back(
        fmt::format("It needs {}.", first_few(texts, kListedPerJob, needed.size() - texts.size())));
  }
}

void add_claim_lines(Strings& lines, const PlannedJob& planned, bool failed_beside) {
  Strings claims;
  for (const auto& claim : planned.resources) {
    if (!is_automatic(claim)) {
      claims.push_back(fmt::format("{} ({}{})", claim.name, claim.mode,
                                   claim.origin == kLearnedOrigin ? ", learned" : ""));
    }
  }
  if (!claims.empty()) {
    lines.push_back(fmt::format("It claims {}.", join(claims, ", ")));
  }
  if (!planned.learned_after.empty()) {
    lines.push_back(
        fmt::format("It was learned to run after {}.", first_few(planned.learned_after, kListedPerJob)));
  }
  if (!planned.left_out_writers.empty()) {
    lines.push_back(fmt::format("It uses what is changed by {}, which this run left out.",
                                join(planned.left_out_writers, ", ")));
  }
  if (planned.is_unlearned()) {
    lines.emplace_back("It runs alone in the project, at its serial place, because it is unlearned.");
  }
  if (!planned.runs_alone.empty()) {
    const char* declared = failed_beside ? "is declared" : "is declared without PARALLEL_SAFE";
    lines.push_back(fmt::format("It runs alone on the machine, because it {}.",
                                planned.runs_alone == "declared"  ? declared
                                : planned.runs_alone == "outputs" ? "has OUTPUTS"
                                                                  : "has RUN_SERIAL"));
  }
}

void add_sandbox_lines(Strings& lines, const RunRecord& run, std::size_t job) {
  const PlannedJob& planned = run.plan.jobs[job];
  if (const Json sandbox = sandbox_json(run, job); !sandbox.is_null()) {
    const auto mates = sandbox_mates(run, job);
    lines.push_back(fmt::format(
        "It was isolated{}, with {} {}.", sandbox["learned"] == true ? " (learned)" : "",
        isolation_text(sandbox["isolate"]),
        mates.empty() ? "of its own" : "shared with " + job_names_text(run, mates, kListedPerJob)));
  } else if (!planned.isolate.empty() && !run.jobs[job].attempts.empty()) {
    lines.emplace_back("It took turns with the other isolated jobs, since no sandbox could be made.");
  }
}

std::vector<HeldBack> held_back_of(const RunRecord& run, std::size_t job, Micros now) {
  return held_back_by_job(delays(run, now))[job];
}

// CTest ran it unsupervised, as it does in a memory check.
bool has_only_a_verdict(const JobRecord& job) {
  return job.attempts.empty() &&
         (job.state == JobState::Passed || job.state == JobState::Failed || job.state == JobState::TimedOut);
}

void add_wait_lines(Strings& lines, const RunRecord& run, std::size_t index, Micros now) {
  const auto& job = run.jobs[index];
  const auto held_back = held_back_of(run, index, now);
  for (const auto& held : held_back) {
    lines.push_back(fmt::format("CTest held it back {} for {}, held by {}{} ({}).",
                                duration_text(held.length), held.resource, shortened(held.holder.job),
                                held.others > 0 ? fmt::format(" and {} more", held.others) : "",
                                holder_run_text(run, held.holder)));
  }
  if (job.waits.empty() && (has_only_a_verdict(job) || !held_back.empty())) {
    return;
  }
  if (job.waits.empty()) {
    lines.emplace_back(job.queued_at ? "It did not wait for a lease." : "It has not asked for its leases.");
    return;
  }
  std::map<std::string, Micros> totals;
  for (const auto& wait : job.waits) {
    totals[obstacle_text(run, wait)] += wait.length(now);
  }
  std::vector<std::pair<std::string, Micros>> longest(totals.begin(), totals.end());
  std::ranges::stable_sort(longest, std::greater(), &std::pair<std::string, Micros>::second);
  lines.push_back(fmt::format("It waited {}:", duration_text(job.queue_time(now))));
  for (std::size_t at = 0; at < std::min(longest.size(), kListedPerJob); ++at) {
    lines.push_back(fmt::format("  {:>10}  for {}", duration_text(longest[at].second), longest[at].first));
  }
  if (longest.size() > kListedPerJob) {
    lines.push_back(fmt::format("  and behind {} more", longest.size() - kListedPerJob));
  }
}

std::string output_text(const Attempt& attempt, const fs::path& folder) {
  if (attempt.was_silent()) {
    return "; it printed nothing";
  }
  if (attempt.start.log.empty()) {
    return "";
  }
  const auto log = folder / attempt.start.log;
  std::error_code error;
  return attempt.end || fs::exists(log, error) ? "; see " + log.string() : "; no output yet";
}

void add_attempt_lines(Strings& lines, const RunRecord& run, const JobRecord& job, const fs::path& folder,
                       Micros now) {
  const auto skipped = job.attempts.size() - std::min(job.attempts.size(), kListedPerJob);
  for (auto at = skipped; at < job.attempts.size(); ++at) {
    const auto& attempt = job.attempts[at];
    const auto time = attempt_time(job, attempt, now);
    lines.push_back(fmt::format("Attempt {}{}: {} after {}{}", attempt.number,
                                in_part_text(run, attempt.origin), job.state_of(attempt),
                                duration_text(time.to - time.from), output_text(attempt, folder)));
  }
  if (has_only_a_verdict(job)) {
    lines.emplace_back("Only its verdict was recorded: it has no attempt, time or log.");
  }
  if (job.flaky) {
    lines.emplace_back("It is flaky: it passed after failing.");
  }
  if (job.leaked) {
    lines.emplace_back("It left processes behind.");
  }
}

}  // namespace

std::size_t find_job(const RunRecord& run, const std::string& id_or_name) {
  std::vector<JobName> jobs;
  for (std::size_t job = 0; job < run.jobs.size(); ++job) {
    if (run.reports(job)) {
      jobs.push_back({run.plan.jobs[job].id, run.plan.jobs[job].name});
    }
  }
  return run.indexes.at(look_up_job(jobs, id_or_name, "run " + run.plan.run_id));
}

std::string explain_job_text(const RunRecord& run, std::size_t job, const fs::path& folder, Micros now) {
  const auto& record = run.jobs[job];
  Strings lines{fmt::format("{}: {}{}{}", run.plan.jobs[job].id, state_name(record.state),
                            job_place_text(run, job),
                            record.reason.empty() ? "" : fmt::format(" ({})", record.reason))};
  add_prerequisite_lines(lines, run, job);
  const auto failure = failure_beside(record);
  add_claim_lines(lines, run.plan.jobs[job], failure.has_value());
  add_sandbox_lines(lines, run, job);
  add_wait_lines(lines, run, job, now);
  add_attempt_lines(lines, run, record, folder, now);
  if (failure) {
    lines.push_back(fmt::format("It {}.", failure_beside_text(run, *failure, kListedPerJob)));
    if (const auto advice = learn_advice(run, job); !advice.empty()) {
      lines.push_back(advice);
    }
  } else if (const auto others = overlapping_jobs(run, job, now); !others.empty()) {
    lines.push_back(fmt::format("Beside it ran {}.", job_names_text(run, others, kListedPerJob)));
  }
  if (on_critical_path(run, job)) {
    lines.emplace_back("It is on the critical path.");
  }
  return printable_lines(lines);
}

std::string explain_job_json(const RunRecord& run, std::size_t job, Micros now) {
  const auto& record = run.jobs[job];
  Json document = outcome_json(run, job, now);
  document["schema"] = "interlock.explain-job.v1";
  document["runId"] = run.plan.run_id;
  document["dependsOn"] = run.plan.jobs[job].depends_on;
  set_if_any(document, "learnedAfter", run.plan.jobs[job].learned_after);
  document["resources"] = claims_json(run.plan.jobs[job].resources);
  document["runsAlone"] = text_or_null(run.plan.jobs[job].runs_alone);
  document["onCriticalPath"] = on_critical_path(run, job);
  auto& waits = document["waits"] = Json::array();
  for (const auto& wait : record.waits) {
    waits.push_back(wait_json(run, wait, now));
  }
  if (const auto held_back = held_back_of(run, job, now); !held_back.empty()) {
    document["heldBack"] = held_back_json(run, held_back);
  }
  auto& history = document["history"] = Json::array();
  for (const auto& attempt : record.attempts) {
    history.push_back(attempt_json(run, record, attempt, now));
    if (attempt.end) {
      set_if_any(history.back(), "alone", attempt.end->alone);
      if (!attempt.end->beside.listed.empty()) {
        history.back()["beside"] = neighbours_json(attempt.end->beside);
      }
    }
  }
  for (const auto mate : sandbox_mates(run, job)) {
    document["sandboxMates"].push_back(run.plan.jobs[mate].id);
  }
  auto& overlapped = document["overlapped"] = Json::array();
  for (const auto other : overlapping_jobs(run, job, now)) {
    overlapped.push_back(run.plan.jobs[other].id);
  }
  return dump_json(document, 2) + '\n';
}

}  // namespace interlock
