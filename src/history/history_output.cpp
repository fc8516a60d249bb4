#include "history/history_output.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <set>

#include "base/job_lookup.hpp"
#include "base/json.hpp"
#include "evidence/json_stream.hpp"
#include "evidence/summary.hpp"
#include "history/trends.hpp"

namespace interlock {
namespace {

constexpr std::size_t kMostRanked = 10;
constexpr std::size_t kShortCommit = 7;

std::string name_in_id(const std::string& id) {
  return id.substr(id.find(':') + 1);
}

Strings ids_named(const History& history, const std::string& name) {
  Strings ids;
  for (const auto& [id, results] : history.jobs) {
    if (id.ends_with(name) && name_in_id(id) == name) {
      ids.push_back(id);
    }
  }
  return ids;
}

// The shorter of the two that `interlock history <job>` understands.
std::string name_or_id(const History& history, const std::string& id) {
  const auto name = name_in_id(id);
  return ids_named(history, name).size() == 1 && !history.jobs.contains(name) ? name : id;
}

std::string age_text(Micros age) {
  const Micros minutes = age / kSecond / 60;
  if (minutes < 1) {
    return "just now";
  }
  if (minutes < 120) {
    return fmt::format("{} min ago", minutes);
  }
  return minutes < 48 * 60 ? fmt::format("{} h ago", minutes / 60)
                           : fmt::format("{} days ago", minutes / 60 / 24);
}

std::string tree_text(const PastRun& run) {
  const bool is_inside =
      lies_in(fs::path(run.build_dir).generic_string(), fs::path(run.workspace).generic_string());
  const auto checkout = is_inside ? "" : run.workspace + ", built in ";
  return checkout + run.build_dir + (run.configuration.empty() ? "" : " (" + run.configuration + ")");
}

std::string flakiness_text(const JobTrend& job) {
  const Flakiness& flaky = job.flakiness;
  Strings signs;
  for (const auto& [count, sign] :
       {std::pair(flaky.passed_on_retry, "passed on a retry"),
        std::pair(flaky.failed_on_repeat, "failed on a repeat"), std::pair(flaky.flips, "flipped")}) {
    if (count > 0) {
      signs.push_back(fmt::format("{} {}", sign, count == 1 ? "once" : counted(count, "time")));
    }
  }
  return fmt::format("{} in {}", join(signs, " and "), counted(job.runs, "run"));
}

std::string slowdown_text(const Slowdown& slowdown) {
  return fmt::format("from {} to {}", duration_text(slowdown.earlier), duration_text(slowdown.recent));
}

void add_ranking(Strings& lines, const std::string& heading, const std::vector<JobTrend>& jobs,
                 const std::function<std::string(const JobTrend&)>& describe) {
  lines.insert(lines.end(), {"", heading});
  for (std::size_t at = 0; at < std::min(jobs.size(), kMostRanked); ++at) {
    lines.push_back("  " + describe(jobs[at]));
  }
  if (jobs.empty()) {
    lines.emplace_back("  none");
  } else if (jobs.size() > kMostRanked) {
    lines.push_back(fmt::format("  and {} more", jobs.size() - kMostRanked));
  }
}

struct RunTally {
  std::size_t runs = 0;
  std::set<std::string> checkouts;

  explicit RunTally(const History& history) {
    for (const PastRun& run : history.runs) {
      if (!run.is_imported()) {
        ++runs;
        checkouts.insert(run.workspace);
      }
    }
  }
};

Strings trend_lines(const History& history, const JobTrend& job) {
  Strings lines{fmt::format("{}: {}, {} passed, {} failed{}", job.id, counted(job.runs, "run"), job.passed,
                            job.failed, job.usual ? "; it usually takes " + duration_text(*job.usual) : "")};
  if (job.flakiness.times() > 0) {
    lines.push_back("  flaky: it " + flakiness_text(job));
  }
  if (job.slowdown) {
    lines.push_back("  slowing: " + slowdown_text(*job.slowdown));
  }
  for (const FailingStreak& streak : job.failing) {
    lines.push_back(fmt::format("  failing: its last {} in {}",
                                streak.runs == 1 ? "run" : counted(streak.runs, "run"),
                                tree_text(history.runs[streak.latest_run])));
  }
  return lines;
}

Json trend_json(const History& history, const JobTrend& job) {
  Json out{{"id", job.id},
           {"name", name_in_id(job.id)},
           {"runs", job.runs},
           {"passed", job.passed},
           {"failed", job.failed},
           {"usualMs", job.usual ? Json(milliseconds(*job.usual)) : Json()},
           {"flaky", job.flakiness.times() > 0},
           {"passedOnRetry", job.flakiness.passed_on_retry},
           {"failedOnRepeat", job.flakiness.failed_on_repeat},
           {"flips", job.flakiness.flips},
           {"slowing", nullptr},
           {"failing", Json::array()}};
  if (job.slowdown) {
    out["slowing"] = {{"earlierMs", milliseconds(job.slowdown->earlier)},
                      {"recentMs", milliseconds(job.slowdown->recent)}};
  }
  for (const FailingStreak& streak : job.failing) {
    const PastRun& run = history.runs[streak.latest_run];
    out["failing"].push_back({{"workspace", run.workspace},
                              {"buildDir", run.build_dir},
                              {"configuration", run.configuration},
                              {"runs", streak.runs}});
  }
  return out;
}

Json ranking_json(const History& history, const std::vector<JobTrend>& jobs) {
  Json out = Json::array();
  for (const JobTrend& job : jobs) {
    out.push_back(trend_json(history, job));
  }
  return out;
}

}  // namespace

std::string find_past_job(const History& history, const std::string& project, const std::string& id_or_name) {
  std::vector<JobName> jobs;
  for (const auto& [id, results] : history.jobs) {
    jobs.push_back({id, std::string_view(id).substr(id.find(':') + 1)});
  }
  return look_up_job(jobs, id_or_name, fmt::format("the history of project '{}'", project));
}

std::string rankings_text(const History& history, const std::string& project, Micros now) {
  const RunTally tally(history);
  Strings lines{tally.runs == 0
                    ? fmt::format("{}: no run is recorded yet", project)
                    : fmt::format("{}: {} in {}, the latest {}", project, counted(tally.runs, "run"),
                                  counted(tally.checkouts.size(), "checkout"),
                                  age_text(now - history.runs.front().started_at))};
  if (!history.jobs.empty()) {
    const Rankings rankings = rank_jobs(history);
    add_ranking(lines, "Flakiest", rankings.flakiest, [&](const JobTrend& job) {
      return name_or_id(history, job.id) + ": " + flakiness_text(job);
    });
    add_ranking(lines, "Slowest", rankings.slowest, [&](const JobTrend& job) {
      return fmt::format("{:>{}}  {}", duration_text(*job.usual),
                         std::max<std::size_t>(6, duration_text(*rankings.slowest.front().usual).size()),
                         name_or_id(history, job.id));
    });
    add_ranking(lines, "Slowing", rankings.slowing, [&](const JobTrend& job) {
      return name_or_id(history, job.id) + ": " + slowdown_text(*job.slowdown);
    });
  }
  return printable_lines(lines);
}

std::string rankings_json(const History& history, const std::string& project) {
  const RunTally tally(history);
  const Rankings rankings = rank_jobs(history);
  const Json out{{"schema", "interlock.history.v1"},
                 {"project", project},
                 {"runs", tally.runs},
                 {"checkouts", tally.checkouts},
                 {"flakiest", ranking_json(history, rankings.flakiest)},
                 {"slowest", ranking_json(history, rankings.slowest)},
                 {"slowing", ranking_json(history, rankings.slowing)}};
  return dump_json(out, 2) + "\n";
}

std::string past_job_text(const History& history, const std::string& id, Micros now) {
  constexpr std::string_view kRow = "  {:<11}  {:<9}  {:>11}  {:>8}  {:<7}  {}";
  const JobTrend trend = trend_of(history, id);
  Strings lines = trend_lines(history, trend);
  if (trend.runs > 0) {
    lines.insert(lines.end(),
                 {"", fmt::format(kRow, "When", "Verdict", "Time", "Attempts", "Commit", "Where")});
  }
  for (const PastResult& result : history.jobs.at(id)) {
    if (const PastRun& run = history.runs[result.run]; !run.is_imported()) {
      const bool flaky = result.state == JobState::Passed && result.failures > 0;
      lines.push_back(
          fmt::format(kRow, age_text(now - run.started_at), flaky ? "flaky" : state_name(result.state),
                      duration_text(result.time), result.attempts(),
                      run.commit.empty() ? "-" : run.commit.substr(0, kShortCommit), tree_text(run)));
    }
  }
  return printable_lines(lines);
}

std::string past_job_json(const History& history, const std::string& project, const std::string& id) {
  Json results = Json::array();
  for (const PastResult& result : history.jobs.at(id)) {
    if (const PastRun& run = history.runs[result.run]; !run.is_imported()) {
      results.push_back({{"runId", run.id},
                         {"startedAt", iso_time(run.started_at)},
                         {"workspace", run.workspace},
                         {"buildDir", run.build_dir},
                         {"configuration", run.configuration},
                         {"commit", text_or_null(run.commit)},
                         {"state", state_name(result.state)},
                         {"ms", milliseconds(result.time)},
                         {"attempts", result.attempts()},
                         {"failedAttempts", result.failures}});
    }
  }
  const Json out{{"schema", "interlock.history-job.v1"},
                 {"project", project},
                 {"job", trend_json(history, trend_of(history, id))},
                 {"results", std::move(results)}};
  return dump_json(out, 2) + "\n";
}

}  // namespace interlock
