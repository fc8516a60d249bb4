#include "evidence/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "evidence/failed_beside.hpp"
#include "evidence/folder.hpp"
#include "evidence/parts.hpp"
#include "evidence/plan_file.hpp"

namespace interlock {
namespace {

constexpr std::size_t kCausesInSummary = 10;
constexpr Micros kNoticeableWait = 100 * kMillisecond;

void add_marked_jobs(Strings& lines, const RunRecord& run, bool JobRecord::*mark, std::string_view label) {
  std::vector<std::size_t> marked;
  for (std::size_t job = 0; job < run.jobs.size(); ++job) {
    if (run.jobs[job].*mark) {
      marked.push_back(job);
    }
  }
  if (!marked.empty()) {
    lines.push_back(fmt::format("  {}: {}", label, job_names_text(run, marked, 5)));
  }
}

// A skip is green, so no other line would tell that isolation has taken a test out.
void add_skips_in_private_networks(Strings& lines, const RunRecord& run) {
  std::vector<std::size_t> skipped;
  for (std::size_t job = 0; job < run.jobs.size(); ++job) {
    const auto& attempts = run.jobs[job].attempts;
    if (run.jobs[job].state == JobState::Skipped && !attempts.empty() && attempts.back().end &&
        attempts.back().end->reached_outside) {
      skipped.push_back(job);
    }
  }
  if (!skipped.empty()) {
    lines.push_back(fmt::format(
        "  skipped after trying to reach outside a private network: {}. ISOLATE none frees a test",
        job_names_text(run, skipped, 5)));
  }
}

void add_left_out_writers(Strings& lines, const RunRecord& run) {
  std::size_t listed = 0;
  for (std::size_t job = 0; job < run.jobs.size() && listed < kCausesInSummary; ++job) {
    const PlannedJob& planned = run.plan.jobs[job];
    if (is_failure(run.jobs[job].state) && !planned.left_out_writers.empty()) {
      lines.push_back(fmt::format("  {}: it uses what is changed by {}, which this run left out",
                                  shortened(planned.name), join(planned.left_out_writers, ", ")));
      ++listed;
    }
  }
}

void add_failures_beside(Strings& lines, const RunRecord& run) {
  const Strings failures = failure_beside_lines(run);
  for (std::size_t at = 0; at < std::min(failures.size(), kCausesInSummary); ++at) {
    lines.push_back("  " + failures[at]);
  }
  if (failures.size() > kCausesInSummary) {
    lines.push_back(fmt::format("  and {} more failed beside others; {} lists them all",
                                failures.size() - kCausesInSummary, kRunFile));
  }
  if (const auto advice = learn_advice(run); !advice.empty()) {
    lines.push_back(advice);
  }
}

void add_parts(Strings& lines, const RunRecord& run) {
  constexpr std::size_t kPartsInSummary = 16;
  const std::size_t count = run.origins.size() > 1 ? run.origins.size() : 0;
  if (count > 0) {
    lines.emplace_back("Merged from:");
  }
  for (std::size_t origin = 0; origin < std::min(count, kPartsInSummary); ++origin) {
    lines.push_back("  " + part_text(run, origin));
  }
  if (count > kPartsInSummary) {
    lines.push_back(fmt::format("  and {} more; {} lists them all", count - kPartsInSummary, kRunFile));
  }
}

}  // namespace

std::string job_names_text(const RunRecord& run, const std::vector<std::size_t>& jobs, std::size_t limit) {
  Strings names;
  for (std::size_t at = 0; at < std::min(limit, jobs.size()); ++at) {
    names.push_back(shortened(run.plan.jobs[jobs[at]].name));
  }
  return first_few(names, limit, jobs.size() - names.size());
}

std::string state_counts_text(const RunRecord& run) {
  std::map<JobState, std::size_t> counts;
  std::size_t total = 0;
  for (std::size_t job = 0; job < run.jobs.size(); ++job) {
    if (run.reports(job)) {
      ++counts[run.jobs[job].state];
      ++total;
    }
  }
  Strings parts;
  for (const auto& [state, count] : counts) {
    parts.push_back(fmt::format("{} {}", count, state_name(state)));
  }
  return counted(total, "job") + (parts.empty() ? "" : ": " + join(parts, ", "));
}

std::vector<RootCause> root_causes(const RunRecord& run) {
  std::map<std::size_t, std::vector<std::size_t>> blocked_by;
  for (std::size_t index = 0; index < run.jobs.size(); ++index) {
    const auto& job = run.jobs[index];
    if (job.state == JobState::Blocked && job.root_cause) {
      blocked_by[*job.root_cause].push_back(index);
    } else if (is_red(job.state)) {
      blocked_by[index];
    }
  }
  std::vector<RootCause> causes;
  causes.reserve(blocked_by.size());
  for (auto& [job, blocked] : blocked_by) {
    causes.push_back({job, std::move(blocked)});
  }
  std::ranges::stable_sort(causes, std::greater(), [&](const RootCause& cause) {
    const JobState state = run.jobs[cause.job].state;
    return std::pair(is_red_itself(state), cause.blocked.size());
  });
  return causes;
}

std::vector<std::size_t> red_jobs(const RunRecord& run) {
  std::vector<std::size_t> red;
  std::vector<std::size_t> blocked;
  for (const auto& cause : root_causes(run)) {
    // In merged evidence a cause may itself be blocked, by what happened in another part.
    if (const auto& job = run.jobs[cause.job]; is_red(job.state) && !job.root_cause) {
      red.push_back(cause.job);
    }
    blocked.insert(blocked.end(), cause.blocked.begin(), cause.blocked.end());
  }
  red.insert(red.end(), blocked.begin(), blocked.end());
  return red;
}

std::string part_text(const RunRecord& run, std::size_t origin) {
  const RunRecord& part = part_record(run, origin);
  const auto& label = run.origins[origin].label;
  if (is_lost(part.plan.scope)) {
    return label + ": lost";
  }
  return fmt::format("{} on {}: {} in {}; {}", label, shortened(part.plan.scope.host), status_name(part),
                     duration_text(run_duration(part, part.latest)), state_counts_text(part));
}

std::string root_cause_text(const RunRecord& run, const RootCause& cause) {
  const auto& job = run.jobs[cause.job];
  auto line = fmt::format("{}: {}{}", state_name(job.state), shortened(run.plan.jobs[cause.job].name),
                          job_place_text(run, cause.job));
  if (!job.reason.empty()) {
    line += fmt::format(" ({})", shortened(job.reason, 400));
  }
  if (!cause.blocked.empty()) {
    line += ", which blocked " + job_names_text(run, cause.blocked);
  }
  return line;
}

std::vector<Waiter> longest_waits(const RunRecord& run, std::size_t limit) {
  std::vector<Waiter> waiters;
  for (std::size_t job = 0; job < run.jobs.size(); ++job) {
    Waiter waiter{job};
    for (const auto& wait : run.jobs[job].waits) {
      if (wait.cause.kind != WaitKind::Slot) {
        const auto length = wait.length(run.latest);
        waiter.total += length;
        waiter.longest =
            waiter.longest == nullptr || length > waiter.longest->length(run.latest) ? &wait : waiter.longest;
      }
    }
    if (waiter.total >= kNoticeableWait) {
      waiters.push_back(waiter);
    }
  }
  std::ranges::stable_sort(waiters, std::greater(), &Waiter::total);
  waiters.resize(std::min(limit, waiters.size()));
  return waiters;
}

std::string printable_lines(const Strings& lines) {
  std::string text;
  for (const auto& line : lines) {
    text += printable(line) + '\n';
  }
  return text;
}

std::string obstacle_text(const RunRecord& run, const Wait& wait) {
  const auto& cause = wait.cause;
  if (cause.kind == WaitKind::Slot) {
    return "a free slot";
  }
  if (cause.holder.job.empty() && cause.holder.run_id.empty()) {
    return cause.resource;
  }
  const char* relation = cause.kind == WaitKind::Queued ? "queued for earlier by"
                         : cause.kind == WaitKind::Held ? "kept across jobs by"
                                                        : "held by";
  return fmt::format("{}, {} {} ({})", cause.resource, relation, shortened(cause.holder.job),
                     holder_run_text(run, cause.holder));
}

std::string closing_summary(const RunRecord& run, const fs::path& folder) {
  Strings lines{fmt::format("Interlock: {} in {}; {}", status_name(run),
                            duration_text(run_duration(run, run.latest)), state_counts_text(run))};
  if (!run.reason.empty()) {
    lines.push_back("  " + shortened(run.reason, 1000));
  }
  const auto causes = root_causes(run);
  for (std::size_t at = 0; at < std::min(causes.size(), kCausesInSummary); ++at) {
    lines.push_back("  " + root_cause_text(run, causes[at]));
  }
  if (causes.size() > kCausesInSummary) {
    lines.push_back(
        fmt::format("  and {} more; {} lists them all", causes.size() - kCausesInSummary, kRunFile));
  }
  add_marked_jobs(lines, run, &JobRecord::flaky,
                  run.plan.fail_on_flaky ? "flaky, which fails this run" : "flaky");
  add_marked_jobs(lines, run, &JobRecord::leaked, "left processes behind");
  add_skips_in_private_networks(lines, run);
  add_left_out_writers(lines, run);
  add_failures_beside(lines, run);
  add_parts(lines, run);
  for (const auto& waiter : longest_waits(run, 1)) {
    const bool had_others = waiter.total - waiter.longest->length(run.latest) >= kNoticeableWait;
    lines.push_back(fmt::format("Longest wait: {} waited {}{} for {}",
                                shortened(run.plan.jobs[waiter.job].name), duration_text(waiter.total),
                                had_others ? ", longest" : "", obstacle_text(run, *waiter.longest)));
  }
  lines.push_back("Evidence: " + (folder / kReportFile).string());
  return printable_lines(lines);
}

std::string plan_json(const RunPlan& plan) {
  std::ostringstream text;
  write_plan(text, plan);
  return std::move(text).str();
}

}  // namespace interlock
