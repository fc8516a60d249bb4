#include "evidence/spans.hpp"

#include <algorithm>
#include <map>

namespace interlock {
namespace {

std::string_view span_status(const event::Ended& end, const PlannedJob& declared) {
  if (is_green(end.state)) {
    return "succeeded";
  }
  const bool cut_short = end.state == JobState::TimedOut || end.state == JobState::Cancelled || end.signal;
  return declared.has_outputs && cut_short ? "unknown" : "failed";
}

const Attempt* last_span_by(const JobRecord& job, Micros time, std::size_t origin) {
  const auto found = std::find_if(job.attempts.rbegin(), job.attempts.rend(), [&](const Attempt& attempt) {
    return attempt.has_span() && attempt.origin == origin && attempt.started_at <= time;
  });
  return found == job.attempts.rend() ? nullptr : &*found;
}

// By a suite's ID and an origin, the attempt that ended last.
using SuiteEnds = std::map<std::pair<std::string_view, std::size_t>, AttemptOfJob>;

SuiteEnds ends_of_suites(const RunRecord& run) {
  SuiteEnds ends;
  for (const auto& [suite, members] : run.members) {
    for (const std::size_t member : members) {
      for (const Attempt& attempt : run.jobs[member].attempts) {
        if (attempt.has_span()) {
          AttemptOfJob& last = ends[{suite, attempt.origin}];
          if (last.attempt == nullptr || attempt.ended_at >= last.attempt->ended_at) {
            last = {member, &attempt};
          }
        }
      }
    }
  }
  return ends;
}

std::vector<AttemptOfJob> prerequisite_links(const RunRecord& run, const SuiteEnds& suites,
                                             const PlannedJob& declared, const Attempt& attempt) {
  std::vector<AttemptOfJob> links;
  for (const auto& id : declared.depends_on) {
    const auto suite = suites.find({id, attempt.origin});
    const auto job = suite == suites.end() ? run.index_of(id) : suite->second.job;
    if (const auto* before =
            job ? last_span_by(run.jobs[*job], attempt.started_at, attempt.origin) : nullptr) {
      links.push_back({*job, before});
    }
  }
  return links;
}

}  // namespace

std::vector<const Wait*> waits_before(const JobRecord& job, const Attempt& attempt) {
  std::vector<const Wait*> waits;
  for (const auto& wait : job.waits) {
    if (wait.origin == attempt.origin && wait.started_at >= attempt.started_at - attempt.queue_time &&
        wait.ended_at.value_or(kNever) <= attempt.started_at) {
      waits.push_back(&wait);
    }
  }
  return waits;
}

void for_each_span(const RunRecord& run, const std::function<void(const Span&)>& visit) {
  const SuiteEnds suites = ends_of_suites(run);
  for (std::size_t job = 0; job < run.jobs.size(); ++job) {
    for (const auto& attempt : run.jobs[job].attempts) {
      if (!attempt.end || !attempt.ran()) {
        continue;
      }
      const auto& declared = attempt.declared ? *attempt.declared : run.plan.jobs[job];
      const auto digest = run.digests.find(attempt.start.executable);
      visit({job, attempt, *attempt.end, declared, run.origins[attempt.origin],
             span_status(*attempt.end, declared), digest == run.digests.end() ? "" : digest->second,
             prerequisite_links(run, suites, declared, attempt)});
    }
  }
}

}  // namespace interlock
