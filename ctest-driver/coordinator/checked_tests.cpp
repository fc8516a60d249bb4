#include "coordinator/checked_tests.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "lease/run_variable.hpp"
#include "lease/survivors.hpp"
#include "model/test_rules.hpp"

namespace interlock {
namespace {

// "<run id> <step>"
constexpr const char* kCheckedTestVariable = "INTERLOCK_CHECKED_TEST";

}  // namespace

bool leftovers_keep_claims(const Step& step) {
  return step.leftovers != Leftovers::Leave && !step.job->policy().claims.empty();
}

CheckedTests::CheckedTests(const PlannedRun& run, std::string run_id, ProcessToken ctest)
    : run_(run), run_id_(std::move(run_id)), ctest_(std::move(ctest)) {
  for (const Step& step : run.plan.steps) {
    const TestRules rules = rules_of(run, step);
    has_timeout_.push_back(rules.attempt.timeout > 0 || rules.timeout_hidden);
  }
}

Strings CheckedTests::variables_for(const Step& step) const {
  Strings variables{fmt::format("{}={} {}", kCheckedTestVariable, run_id_, &step - run_.plan.steps.data())};
  if (step.leftovers != Leftovers::Leave) {
    variables.push_back(fmt::format("{}={}", kRunIdsVariable, run_ids_for_jobs(run_id_)));
  }
  return variables;
}

std::vector<ProcessId> CheckedTests::processes_of(const std::function<bool(std::size_t)>& wanted) const {
  return find_by_environment([&](const Strings& environment) {
    const Strings words = split(find_variable(environment, kCheckedTestVariable).value_or(""), " ");
    const auto step =
        words.size() == 2 && words[0] == run_id_ ? parse_number<std::size_t>(words[1]) : std::nullopt;
    return step && *step < run_.plan.steps.size() && wanted(*step);
  });
}

void CheckedTests::start(const RunAddress& address) {
  heartbeat_.emplace(address, ctest_, ctest_);
  heartbeat_->beat_now();
  next_beat_ = heartbeat_->beat();
}

bool CheckedTests::is_inside_a_timeout() const {
  // If all tests are alike, the machine need not be searched for the ones that are running.
  if (const auto timed = std::ranges::count(has_timeout_, true);
      timed == 0 || timed == std::ssize(has_timeout_)) {
    return timed > 0;
  }
  return std::ranges::any_of(
      processes_of([&](std::size_t step) { return has_timeout_[step]; }),
      [&](ProcessId process) { return std::ranges::count(beneath_ctest_, process, &ProcessSample::id) > 0; });
}

Micros CheckedTests::beat() {
  if (steady_now() < next_beat_) {
    return next_beat_;
  }
  // Once ctest is gone there is no tree, and the last sample is the one that counts.
  if (auto tree = sample_trees({ctest_}); !tree.empty()) {
    beneath_ctest_ = std::move(tree);
  }
  if (!is_stopped(ctest_).value_or(true) && is_inside_a_timeout()) {
    heartbeat_->note_activity();
  }
  return next_beat_ = heartbeat_->beat();
}

std::vector<ProcessId> CheckedTests::still_running(const std::set<std::size_t>& finished) const {
  auto running = processes_of([&](std::size_t step) { return !finished.contains(step); });
  const auto of_finished = processes_of([&](std::size_t step) { return finished.contains(step); });
  for (const ProcessSample& seen : beneath_ctest_) {
    if (std::ranges::count(running, seen.id) + std::ranges::count(of_finished, seen.id) == 0 &&
        !sample_trees({seen.token}).empty()) {
      running.push_back(seen.id);
    }
  }
  return running;
}

std::vector<ProcessId> CheckedTests::left_on_claims() const {
  return processes_of([&](std::size_t step) { return leftovers_keep_claims(run_.plan.steps[step]); });
}

void CheckedTests::keep_leases_for(const RunAddress& address, const std::vector<ProcessId>& survivors) const {
  std::vector<ProcessToken> tokens;
  std::ranges::transform(survivors, std::back_inserter(tokens), token_of);
  write_heartbeat(address, ctest_, {.processes = tokens});
  const auto kept = sample_trees(tokens);
  auto others = find_survivors(address);
  std::erase_if(others, [&](ProcessId id) { return std::ranges::count(kept, id, &ProcessSample::id) > 0; });
  excuse_survivors(address, others);
}

}  // namespace interlock
