#include "display/timing.hpp"

#include <algorithm>

#include "evidence/readiness.hpp"

namespace interlock {
namespace {

// What a job that was never timed is taken to last: the mean of those that were, before or in this run.
std::optional<Micros> mean_time(const RunRecord& run, const UsualTimes& usual, Micros now) {
  Micros total = 0;
  Micros count = 0;
  for (std::size_t at = 0; at < run.jobs.size(); ++at) {
    const JobRecord& job = run.jobs[at];
    const bool was_timed = is_final(job.state) && !job.attempts.empty();
    if (!is_service(run.plan.jobs[at]) && (was_timed || usual[at])) {
      total += was_timed ? job.run_time(now) : *usual[at];
      ++count;
    }
  }
  return count > 0 ? std::optional(total / count) : std::nullopt;
}

}  // namespace

Micros slow_after(const PlannedJob& job, std::optional<Micros> usual) {
  if (is_service(job)) {
    return kNever;
  }
  return usual ? std::max(3 * *usual, *usual + 5 * kSecond) : 60 * kSecond;
}

std::optional<Micros> time_left(const RunRecord& run, const UsualTimes& usual, Micros now) {
  const auto mean = mean_time(run, usual, now);
  Micros done = 0;
  Micros left = 0;
  Micros longest = 0;
  Micros running = 0;
  std::optional<Micros> first_start;
  for (std::size_t at = 0; mean && at < run.jobs.size(); ++at) {
    const JobRecord& job = run.jobs[at];
    if (is_service(run.plan.jobs[at])) {
      continue;
    }
    const Micros so_far = job.state == JobState::Running ? now - job.attempts.back().started_at : 0;
    const Micros rest = is_final(job.state) ? 0 : std::max<Micros>(0, usual[at].value_or(*mean) - so_far);
    done += job.run_time(now);
    left += rest;
    longest = std::max(longest, rest);
    running += job.state == JobState::Running ? 1 : 0;
    if (!job.attempts.empty()) {
      first_start = std::min(first_start.value_or(now), job.attempts.front().started_at);
    }
  }
  if (left == 0 || done <= 0 || !first_start) {
    return std::nullopt;
  }
  // The pace so far covers the slots, the waits and the cost of starting a job alike.
  const Micros elapsed = now - *first_start;
  const double pace = elapsed >= kSecond ? static_cast<double>(done) / static_cast<double>(elapsed)
                                         : static_cast<double>(std::max<Micros>(running, 1));
  return std::max(longest, from_seconds(static_cast<double>(left) / kSecond / pace));
}

}  // namespace interlock
