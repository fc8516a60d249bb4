#include "evidence/failed_beside.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/shell_word.hpp"
#include "evidence/parts.hpp"

namespace interlock {
namespace {

const char* ending_words(JobState state) {
  if (state == JobState::Passed) {
    return "passed";
  }
  return state == JobState::TimedOut ? "timed out" : "failed";
}

std::string neighbours_text(const RunRecord& run, const Attempt& attempt, std::size_t limit) {
  constexpr std::array kRoles{"", "a service of ", "kept for its dependents by ", "its leftovers, kept by "};
  const auto& [listed, omitted] = attempt.end->beside;
  Strings names;
  for (std::size_t at = 0; at < std::min(limit, listed.size()); ++at) {
    const auto& [holder, kind] = listed[at];
    names.push_back(shortened(holder.job));
    if (holder.run_id != run.origins[attempt.origin].run_id) {
      names.back() +=
          fmt::format(" ({}{})", kRoles.at(static_cast<std::size_t>(kind)), holder_run_text(run, holder));
    }
  }
  return first_few(names, limit, listed.size() - names.size() + omitted);
}

}  // namespace

std::optional<FailureBeside> failure_beside(const JobRecord& job) {
  if (job.state == JobState::Passed && !job.flaky) {
    return std::nullopt;
  }
  const auto first = std::ranges::find_if(job.attempts, [](const Attempt& attempt) {
    return !attempt.duplicate && attempt.end && is_failure(attempt.end->state) &&
           !attempt.end->beside.listed.empty();
  });
  if (first == job.attempts.end()) {
    return std::nullopt;
  }
  FailureBeside failure{&*first};
  const Attempt& last = job.attempts.back();
  if (&last != &*first && last.end && last.end->alone &&
      (last.end->state == JobState::Passed || is_failure(last.end->state))) {
    failure.alone = last.end->state;
  }
  return failure;
}

bool any_failed_beside(const RunRecord& run) {
  return std::ranges::any_of(run.jobs, [](const JobRecord& job) { return failure_beside(job).has_value(); });
}

std::string failure_beside_text(const RunRecord& run, const FailureBeside& failure, std::size_t limit) {
  auto text = fmt::format("{} beside {}", ending_words(failure.attempt->end->state),
                          neighbours_text(run, *failure.attempt, limit));
  return failure.alone ? fmt::format("{} alone{}; {}", ending_words(*failure.alone),
                                     is_failure(*failure.alone) ? " too" : "", text)
                       : text;
}

Strings failure_beside_lines(const RunRecord& run) {
  Strings lines;
  for (std::size_t job = 0; job < run.jobs.size(); ++job) {
    if (const auto failure = failure_beside(run.jobs[job])) {
      lines.push_back(
          fmt::format("{}: {}", shortened(run.plan.jobs[job].name), failure_beside_text(run, *failure)));
    }
  }
  return lines;
}

std::string learn_command(const RunRecord& run, std::size_t job) {
  const Attempt& attempt = *failure_beside(run.jobs[job]).value().attempt;
  return fmt::format("interlock learn --test-dir {}{}",
                     shell_word(run.origins[attempt.origin].scope.build_dir),
                     run.plan.jobs[job].is_learned ? " --check" : "");
}

std::string learn_advice(const RunRecord& run, std::size_t job) {
  if (!run.plan.jobs[job].is_learned) {
    return "To find what the tests share, try: " + learn_command(run, job);
  }
  const auto alone = failure_beside(run.jobs[job]).value().alone;
  if (alone && is_failure(*alone)) {
    return {};
  }
  return "Learning saw no conflict. If the test passes alone, suspect timing, load or what learning cannot "
         "see. To check its file, try: " +
         learn_command(run, job);
}

std::string learn_advice(const RunRecord& run) {
  std::optional<std::size_t> chosen;
  for (std::size_t job = 0; job < run.jobs.size(); ++job) {
    const bool is_better = !chosen || (run.plan.jobs[*chosen].is_learned && !run.plan.jobs[job].is_learned);
    if (is_better && failure_beside(run.jobs[job]) && !learn_advice(run, job).empty()) {
      chosen = job;
    }
  }
  return chosen ? learn_advice(run, *chosen) : "";
}

}  // namespace interlock
