#include "history/history.hpp"

#include <algorithm>
#include <iterator>
#include <optional>
#include <span>
#include <tuple>

#include "base/digest.hpp"
#include "history/history_file.hpp"

namespace interlock {
namespace {

bool is_own_verdict(JobState state) {
  return is_green(state) || is_failure(state) || state == JobState::Errored;
}

std::uint16_t count_attempts(const JobRecord& job, bool (*counts)(JobState)) {
  const auto count = std::ranges::count_if(
      job.attempts, [&](const Attempt& attempt) { return attempt.end && counts(attempt.end->state); });
  return static_cast<std::uint16_t>(std::min<std::ptrdiff_t>(count, kMostPastAttempts));
}

// A job that was cancelled during a retry keeps the verdict of the attempt before.
std::optional<PastResult> past_result_of(const RunRecord& run, const JobRecord& job) {
  const auto last = std::find_if(job.attempts.rbegin(), job.attempts.rend(), [](const Attempt& attempt) {
    return attempt.end && is_own_verdict(attempt.end->state);
  });
  if (last == job.attempts.rend()) {
    return std::nullopt;
  }
  const auto digest = run.digests.find(last->start.executable);
  PastResult result{
      .state = is_own_verdict(job.state) ? job.state : last->end->state,
      .time = std::clamp<Micros>(last->ended_at - last->started_at, 0, kLongestPastTime),
      .passes = count_attempts(job, [](JobState state) { return state == JobState::Passed; }),
      .failures = count_attempts(job, is_failure),
      .program = static_cast<std::uint16_t>(digest == run.digests.end() ? 0 : stable_hash(digest->second))};
  // CTest can fail a job whose last attempt had passed.
  if (is_failure(result.state) && last->end->state == JobState::Passed) {
    --result.passes;
    result.failures = std::min<std::uint16_t>(result.failures + 1, kMostPastAttempts);
  }
  return result;
}

void renumber_runs(History& history, const std::vector<std::uint32_t>& new_index) {
  for (auto& [id, results] : history.jobs) {
    for (PastResult& result : results) {
      result.run = new_index[result.run];
    }
  }
}

// Each run once, and the parts' results pointing into the answer.
std::vector<PastRun> unite_runs(std::vector<History>& parts) {
  const auto newer = [](const PastRun& one, const PastRun& other) {
    const auto order = [](const PastRun& run) {
      return std::tuple(run.is_imported() ? 0 : run.started_at, std::string_view(run.id));
    };
    return order(one) > order(other);
  };
  std::vector<PastRun> runs;
  for (const History& part : parts) {
    runs.insert(runs.end(), part.runs.begin(), part.runs.end());
  }
  std::ranges::sort(runs, newer);
  const auto same = [&](const PastRun& one, const PastRun& next) { return !newer(one, next); };
  runs.erase(std::unique(runs.begin(), runs.end(), same), runs.end());
  for (History& part : parts) {
    std::vector<std::uint32_t> new_index;
    new_index.reserve(part.runs.size());
    for (const PastRun& run : part.runs) {
      new_index.push_back(
          static_cast<std::uint32_t>(std::ranges::lower_bound(runs, run, newer) - runs.begin()));
    }
    renumber_runs(part, new_index);
  }
  return runs;
}

History unite_parts(std::vector<History> parts) {
  History all{unite_runs(parts)};
  for (History& part : parts) {
    if (part.jobs.size() > all.jobs.size()) {
      std::swap(part.jobs, all.jobs);
    }
    for (const auto& [id, results] : part.jobs) {
      std::ranges::copy(results, std::back_inserter(all.jobs[id]));
    }
    part = {};
  }
  for (auto& [id, results] : all.jobs) {
    std::ranges::sort(results, {}, &PastResult::run);
    const auto same_run = [](const PastResult& one, const PastResult& next) { return one.run == next.run; };
    results.erase(std::unique(results.begin(), results.end(), same_run), results.end());
  }
  return all;
}

// Removes the jobs that have no result, and the runs that gave none.
void drop_unused(History& history) {
  std::erase_if(history.jobs, [](const auto& job) { return job.second.empty(); });
  std::vector<bool> used(history.runs.size());
  for (const auto& [id, results] : history.jobs) {
    for (const PastResult& result : results) {
      used[result.run] = true;
    }
  }
  std::vector<PastRun> kept;
  std::vector<std::uint32_t> new_index;
  for (std::size_t run = 0; run < used.size(); ++run) {
    new_index.push_back(static_cast<std::uint32_t>(kept.size()));
    if (used[run]) {
      kept.push_back(std::move(history.runs[run]));
    }
  }
  history.runs = std::move(kept);
  renumber_runs(history, new_index);
}

template <class Unwanted>
void drop_runs_if(History& history, const Unwanted& unwanted) {
  for (auto& [id, results] : history.jobs) {
    std::erase_if(results, [&](const PastResult& result) { return unwanted(history.runs[result.run]); });
  }
  drop_unused(history);
}

// Deals out the room a result at a time, to the jobs that ran last first.
void cut_to_size(History& history, const HistoryBounds& bounds) {
  struct Share {
    const std::string* id;
    PastResults* results;
    std::size_t kept = 0;
  };
  std::vector<Share> shares;
  shares.reserve(history.jobs.size());
  for (auto& [id, results] : history.jobs) {
    shares.push_back({&id, &results});
  }
  std::ranges::stable_sort(shares, {}, [](const Share& share) { return share.results->front().run; });

  std::vector<std::size_t> unpaid_run_bytes;
  std::ranges::transform(history.runs, std::back_inserter(unpaid_run_bytes), most_run_bytes);
  std::size_t bytes = kHistoryHeaderBytes;
  for (std::size_t depth = 0; depth < bounds.results_per_job; ++depth) {
    for (Share& share : std::span(shares).first(std::min(shares.size(), bounds.jobs))) {
      if (share.kept < depth || share.results->size() <= depth) {
        continue;
      }
      std::size_t& run_bytes = unpaid_run_bytes[(*share.results)[depth].run];
      const std::size_t more = kMostResultBytes + run_bytes + (depth == 0 ? most_job_bytes(*share.id) : 0);
      if (bytes + more <= bounds.bytes) {
        bytes += more;
        run_bytes = 0;
        ++share.kept;
      }
    }
  }
  for (const Share& share : shares) {
    share.results->resize(share.kept);
  }
  drop_unused(history);
}

}  // namespace

History history_of(const RunRecord& run) {
  const RunScope& scope = run.plan.scope;
  History history{{{run.plan.run_id, run.plan.started_at, scope.workspace, scope.build_dir,
                    scope.configuration, scope.commit}}};
  for (std::size_t job = 0; job < run.jobs.size(); ++job) {
    if (const auto result = past_result_of(run, run.jobs[job])) {
      history.jobs[run.plan.jobs[job].id] = {*result};
    }
  }
  return history;
}

History combine_histories(std::vector<History> parts, Micros now, const HistoryBounds& bounds) {
  History all = unite_parts(std::move(parts));
  if (!all.runs.empty()) {
    // One run under a clock that was far ahead must not make all the others look old.
    const Micros oldest = std::min(now, all.runs.front().started_at) - bounds.age;
    drop_runs_if(all, [&](const PastRun& run) { return run.started_at < oldest; });
    cut_to_size(all, bounds);
  }
  return all;
}

void keep_configuration(History& history, std::string_view configuration) {
  const auto wanted = lower_case(configuration);
  drop_runs_if(history, [&](const PastRun& run) { return lower_case(run.configuration) != wanted; });
}

}  // namespace interlock
